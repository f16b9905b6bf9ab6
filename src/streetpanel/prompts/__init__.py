"""What models are told: versioned template files and their rendering."""

from streetpanel.prompts.templates import Prompt, Prompts
from streetpanel.prompts.wordings import Wording

__all__ = ["Prompt", "Prompts", "Wording"]

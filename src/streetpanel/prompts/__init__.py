"""What models are told: versioned template files and their rendering."""

from streetpanel.prompts.templates import LANGUAGES, Form, Prompt, Prompts
from streetpanel.prompts.wordings import Wording

__all__ = ["LANGUAGES", "Form", "Prompt", "Prompts", "Wording"]

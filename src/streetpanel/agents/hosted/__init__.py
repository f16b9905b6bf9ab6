"""Hosted models as respondents. Prompts, parsing, retries and money are here, once for all."""

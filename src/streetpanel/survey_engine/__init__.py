"""One survey for any respondent: a study and a seed become trials, and answers are stored."""

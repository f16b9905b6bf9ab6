"""The qualities of streets that surveys ask about, and which of them a question means."""

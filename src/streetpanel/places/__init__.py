"""Images: photos on disk and drawn street scenes."""

"""One file a job: the Python API."""

"""The dashboard, its API and the submission queue."""

"""The report page and the review server, which share `templates/` and `static/`."""

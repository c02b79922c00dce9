"""Training of the verifiers' front end, and of the teacher that labels the podcasts."""

"""Models from the Hugging Face hub. Only this package and transcription import torch."""

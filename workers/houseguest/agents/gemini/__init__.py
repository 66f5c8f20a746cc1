"""Gemini's computer use. Only this package imports google-genai, which is an extra."""

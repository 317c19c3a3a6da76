"""Designs that others send: their intake, their queue, the workers that measure them, and the client."""

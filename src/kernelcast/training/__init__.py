"""Objectives, shared workspaces and network trainers."""

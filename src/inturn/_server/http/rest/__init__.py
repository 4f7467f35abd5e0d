"""Camunda's REST job API, under /v2."""

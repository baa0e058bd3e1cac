"""The routes. Each is thin: each operation checks roles and sites, and keeps the audit trail.

A route's docstring is its text in the OpenAPI document.
"""

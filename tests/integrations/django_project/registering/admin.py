"""Puts every model into the admin, as some projects do. Its app comes before inturn's."""

from django.apps import apps
from django.contrib import admin

for model in apps.get_models():
    if not admin.site.is_registered(model):
        admin.site.register(model)

from django.contrib import admin
from django.urls import path

from inturn.django.admin import QueueAdmin
from inturn.django.models import Queue

own_site = admin.AdminSite(name="ops")
own_site.register(Queue, QueueAdmin)

urlpatterns = [path("admin/", admin.site.urls), path("ops/é/", own_site.urls)]

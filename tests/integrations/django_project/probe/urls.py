import asyncio
import os

from django.contrib import admin
from django.urls import path

from inturn.django.admin import QueueAdmin
from inturn.django.models import Queue

own_site = admin.AdminSite(name="ops")
own_site.register(Queue, QueueAdmin)


def two_lines(request):
    """An answer whose second line is sent only once a file exists."""
    from inturn.django._mounting import call_mounted  # One test runs without Starlette.

    async def application(scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": b"first\n", "more_body": True})
        while not os.path.exists(request.GET["second-after"]):
            await asyncio.sleep(0.01)
        await send({"type": "http.response.body", "body": b"second\n"})

    return call_mounted(application, request, "", {})


urlpatterns = [
    path("admin/", admin.site.urls),
    path("ops/é/", own_site.urls),
    path("two-lines/", two_lines),
]

"""Puts the dashboard into Django's admin."""

from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.views.decorators.csrf import csrf_exempt

from inturn._cli.extras import require
from inturn._core.errors import ConfigurationError
from inturn.django.models import Queue

__all__ = ["QueueAdmin"]

if TYPE_CHECKING:
    _ModelAdmin = admin.ModelAdmin[Queue]
else:
    _ModelAdmin = admin.ModelAdmin


class QueueAdmin(_ModelAdmin):
    """Shows the dashboard in place of a list of rows."""

    def has_view_permission(self, request: HttpRequest, obj: Queue | None = None) -> bool:
        return _may(request, "view") or self.has_change_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Queue | None = None) -> bool:
        return _may(request, "operate")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Queue | None = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        # The dashboard sends no CSRF token. `_dashboard.answer` checks each request's origin.
        for_staff = self.admin_site.admin_view(csrf_exempt(self._answer), cacheable=True)

        @csrf_exempt
        def view(request: HttpRequest, rest: str = "") -> HttpResponseBase:
            if rest and not self.admin_site.has_permission(request):
                # The login page is to lead back to the dashboard, and not to some of its data.
                return redirect(f"{self.admin_site.name}:inturn_queue_changelist")
            return for_staff(request, rest)

        # LoginRequiredMiddleware would send users to the site's login page, not the admin's.
        vars(view)["login_required"] = False
        # On SQLite, the request's transaction would keep inturn's own connection from writing.
        for alias in settings.DATABASES:
            transaction.non_atomic_requests(alias)(view)
        return [path("", view, name="inturn_queue_changelist"), path("<path:rest>", view)]

    def _answer(self, request: HttpRequest, rest: str) -> HttpResponseBase:
        if not self.has_view_permission(request):
            raise PermissionDenied
        index = reverse(f"{self.admin_site.name}:index")
        try:
            require("server", "The dashboard")
            from inturn.django._dashboard import answer

            response = answer(request, rest, may_operate=self.has_change_permission(request))
        except ConfigurationError as error:
            self.message_user(request, str(error), messages.ERROR)
            return redirect(index)
        response["Inturn-Admin"] = index  # The dashboard shows this as a link.
        return response


def _may(request: Any, action: str) -> bool:
    return bool(request.user.has_perm(f"inturn.{action}_queue"))


if apps.is_installed("django.contrib.admin"):
    if admin.site.is_registered(Queue):  # An earlier app has registered every model that it found.
        admin.site.unregister(Queue)
    admin.site.register(Queue, QueueAdmin)

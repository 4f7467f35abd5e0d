"""Makes the tables, the users and a job, and checks that the model `Queue` disturbs nothing."""

import io

import django
from django.core.management import call_command

django.setup()

from bank.jobs import transfer  # noqa: E402
from django.contrib.auth.models import Permission, User  # noqa: E402

call_command("migrate", verbosity=0)
for name, is_staff, codenames in (
    ("zoë", True, ["operate_queue"]),
    ("reader", True, ["view_queue"]),
    ("clerk", True, []),
    ("customer", False, ["operate_queue"]),
):
    user = User.objects.create_user(name, password="secret", is_staff=is_staff)
    user.user_permissions.set([Permission.objects.get(codename=each) for each in codenames])
transfer.enqueue("ann", "bo", 1)

call_command("check", fail_level="DEBUG")
call_command("makemigrations", "inturn", check=True, dry_run=True)
call_command("dumpdata", all=True, stdout=io.StringIO())
call_command("remove_stale_contenttypes", interactive=False)
assert Permission.objects.filter(content_type__app_label="inturn").count() == 2

from django.db import migrations, models

from inturn.django._schema import InstallTables


class Migration(migrations.Migration):
    atomic = False
    dependencies = (("inturn", "0001_initial"),)
    operations = (
        InstallTables(),
        migrations.CreateModel(
            "Queue",
            [("id", models.AutoField(primary_key=True, serialize=False))],
            options={
                "managed": False,
                "base_manager_name": "objects",
                "verbose_name": "job queue",
                "verbose_name_plural": "job queue",
                "default_permissions": ("view",),
                "permissions": (("operate_queue", "Can operate job queue"),),
            },
        ),
    )

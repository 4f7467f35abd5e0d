"""The model that stands for the queue in the admin and in permissions. It has no table."""

from django.db import models

__all__ = ["Queue"]


class _NoRows(models.Manager["Queue"]):
    """Keeps whatever reads every model, such as `dumpdata`, from asking for the table."""

    def get_queryset(self) -> models.QuerySet["Queue"]:
        return super().get_queryset().none()


class Queue(models.Model):
    id: "models.AutoField[int, int]" = models.AutoField(primary_key=True)
    objects = _NoRows()

    class Meta:
        managed = False
        base_manager_name = "objects"
        verbose_name = verbose_name_plural = "job queue"
        default_permissions = ("view",)
        permissions = (("operate_queue", "Can operate job queue"),)

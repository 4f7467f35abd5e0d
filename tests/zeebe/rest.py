"""A real `inturn serve` with tokens, and a bare client for Camunda's REST API."""

from itertools import count

from inturn._server.access import SCOPES
from tests.http.server import Server
from tests.support.rig import Rig
from tests.zeebe.served import LEASE_MS, PATIENCE_S

ALL = ",".join(SCOPES)
TOKENS = {grant: f"0123456789:abcdef{n}" for n, grant in enumerate([*SCOPES, ALL])}
# The server runs as it does without the extra `zeebe`.
WITHOUT_GRPC = "import sys; sys.modules['grpc'] = sys.modules['google.protobuf'] = None"


class RestServer(Server):
    def __init__(self, processes, folder):
        self.rig, self._numbers = Rig(f"sqlite:///{folder}/inturn.db"), count(1)
        (folder / "sitecustomize.py").write_text(WITHOUT_GRPC)
        tokens = ";".join(f"tester {grant} {token}" for grant, token in TOKENS.items())
        env = {"INTURN_TOKENS": tokens, "PYTHONPATH": str(folder)}
        super().__init__(processes, self.rig.url, env=env)
        self.client.auth = ("anybody", TOKENS[ALL])

    def declare_another_type(self):
        self.job_type = f"task{next(self._numbers)}"
        self.rig.declare(self.job_type)

    def add(self, *objects, **fields):
        """Enqueue a job of the test's type, whose objects are also the test's own."""
        names = (f"{self.job_type}/{name}" for name in objects)
        return self.rig.enqueue(self.job_type, *names, **fields)

    def activation(self, **fields):
        request = {"type": self.job_type, "timeout": LEASE_MS, "maxJobsToActivate": 32}
        return request | {"requestTimeout": PATIENCE_S * 500} | fields

    def activate(self, **fields):
        answer = self.post("/v2/jobs/activation", json=self.activation(**fields))
        return answer.raise_for_status().json()["jobs"]

    def command(self, job, action, **body):
        return self.post(f"/v2/jobs/{job['jobKey']}/{action}", json=body or None)

    def update(self, job, token=None, **changeset):
        body = {"changeset": changeset, "jobLeaseToken": token}
        return self.client.patch(f"/v2/jobs/{job['jobKey']}", json=body)

    def create(self, **fields):
        body = {"processDefinitionId": self.job_type} | fields
        return self.post("/v2/process-instances", json=body)

    def close(self):
        super().close()
        self.rig.close()

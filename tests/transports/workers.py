"""One worker for each transport. They have the same methods, so one scenario can drive any."""

import json
from contextlib import ExitStack, closing
from queue import SimpleQueue
from types import SimpleNamespace

import grpc

import inturn
from tests.api.conftest import working
from tests.http.server import PATIENCE_S
from tests.zeebe.served import CHANNEL_OPTIONS, LEASE_MS, Client

FACTS = "id", "objects", "attempt", "max_attempts", "metadata", "time", "group"


class Worker:
    """`take` returns the next activation, which has the fields that HTTP gives it."""

    def __init__(self, server, rig, name):
        self.server, self.rig, self.name = server, rig, name
        self.types, self.batch = [], None
        self.exits = ExitStack()

    def declare(self, name, objects, **settings):
        self.rig.declare(name, *objects, **settings)
        self.types.append(name)
        self.batch = settings.get("max_size")


class Python(Worker):
    """Its handlers wait until the scenario says how they end."""

    def __init__(self, *args):
        super().__init__(*args)
        self._app = self.exits.enter_context(closing(inturn.App(self.rig.url)))
        self._runs, self._begun, self._is_working = SimpleQueue(), [], False

    def declare(self, name, objects, **settings):
        def single(**payload):
            job = inturn.current_job()
            return self._run(job, **self._facts(job, payload), token=job.token)

        def batched(items: list[dict]):
            batch = inturn.current_batch()
            jobs = list(map(self._facts, batch.jobs, items))
            tokens = {name: batch.token(name) for job in jobs for name in job["objects"]}
            return self._run(batch, jobs=jobs, tokens=tokens)

        super().declare(name, objects, **settings)
        register, handler = (self._app.batch, batched) if self.batch else (self._app.job, single)
        register(name, objects=objects, **settings)(handler)

    def take(self):
        if not self._is_working:
            self._is_working = self.exits.enter_context(working(self._app, concurrency=1, grace=0))
            self.exits.callback(lambda: [run.ending.put(None) for run in self._begun])
        return self._runs.get(timeout=PATIENCE_S)

    def complete(self, run, result=None):
        run.ending.put(result)

    def complete_batch(self, run, results):
        run.ending.put([inturn.Fail(r["error"]) if "error" in r else r["result"] for r in results])

    def fail(self, run, error, retry_after_s):
        run.ending.put(inturn.FailAttempt(error, retry_after=retry_after_s))

    def fail_for_good(self, run, error):
        run.ending.put(inturn.Fail(error))

    def retry_later(self, run, seconds):
        run.ending.put(inturn.RetryLater(seconds))

    def should_stop(self, run):
        return run.running.stopping

    def progress(self, run, **progress):
        run.running.progress(**progress)

    def results_of_others(self, run):
        others = run.running.depends_on
        infos = ([o.info()] if isinstance(o, inturn.Job) else reversed([*o]) for o in others)
        return [info.result for some in infos for info in some]

    def _run(self, running, **facts):
        self._begun.append(run := SimpleNamespace(**facts, running=running, ending=SimpleQueue()))
        self._runs.put(run)
        if isinstance(ending := run.ending.get(timeout=PATIENCE_S), Exception):
            raise ending
        return ending

    def _facts(self, job, payload):
        others = [o.id if isinstance(o, inturn.Job) else o.name for o in job.depends_on]
        return {name: getattr(job, name) for name in FACTS} | {
            "payload": payload,
            "depends_on": others,
        }


class HttpPoll(Worker):
    def take(self):
        [job] = self.server.poll(None, **self._request())
        return SimpleNamespace(**job)

    def complete(self, run, result=None):
        self._report(run, "complete", result=result)

    def complete_batch(self, run, results):
        self._report(run, "complete", results=results)

    def fail(self, run, error, retry_after_s):
        trace = f"Traceback\n{error}"
        self._report(run, "fail", error=error, traceback=trace, retry_after_ms=retry_after_s * 1000)

    def fail_for_good(self, run, error):
        self._report(run, "fail", error=error, final=True)

    def retry_later(self, run, seconds):
        self._report(run, "yield", retry_after_ms=seconds * 1000)

    def should_stop(self, run):
        answer = self._report(run, "extend", timeout_ms=LEASE_MS)
        return answer.status_code == 409 or "Inturn-Stopping" in answer.headers

    def progress(self, run, **progress):
        self._report(run, "extend", timeout_ms=LEASE_MS, progress=progress)

    def shorten_lease(self, run):
        self._report(run, "extend", timeout_ms=1)

    def results_of_others(self, run):
        page = self.server.get(f"/v1/jobs/{run.id}/depends_on").json()
        return [job["result"] for job in page["jobs"]]

    def _request(self):
        return {"types": self.types, "batch": self.batch, "timeout_ms": LEASE_MS}

    def _report(self, run, action, **body):
        answer = self.server.report({"key": run.key}, action, **body)
        assert answer.status_code in (204, 409), answer.text
        return answer


class HttpStream(HttpPoll):
    _stream = None

    def take(self):
        if self._stream is None:
            self._stream = self.server.stream(None, **self._request())
            self.exits.callback(self.server.close_streams)
        return SimpleNamespace(**self._stream.job())


class Camunda(Worker):
    """What the two protocols share. `_send` returns False if the activation is over."""

    def complete(self, run, result=None):
        self._send("complete", run, variables=result or {})

    def fail(self, run, error, retry_after_s):
        left, back_off_ms = run.retries - 1, retry_after_s * 1000
        self._send("fail", run, retries=left, errorMessage=error, retryBackOff=back_off_ms)

    def fail_for_good(self, run, error):
        self._send("throw", run, errorCode=error)

    def retry_later(self, run, seconds):
        self._send("fail", run, retries=run.retries, retryBackOff=seconds * 1000)

    def should_stop(self, run):
        return not self._send("extend", run, timeout=LEASE_MS)

    def shorten_lease(self, run):
        self._send("extend", run, timeout=1)

    def _run(self, key, job_id, retries, variables, headers):
        """Each header is a string, and most hold JSON."""
        names = {*FACTS, "depends_on"} - {"id", "group"}
        texts = {name: text for name, text in headers.items() if text != "unlimited"}
        facts = {name: json.loads(texts.get(name, "null")) for name in names}
        facts |= {"group": headers.get("group"), "token": headers["token"]}
        return SimpleNamespace(key=key, id=int(job_id), retries=retries, payload=variables, **facts)


class ZeebeGrpc(Camunda):
    _CALLS = (
        ("complete", "CompleteJob"),
        ("fail", "FailJob"),
        ("throw", "ThrowError"),
        ("extend", "UpdateJobTimeout"),
    )

    def __init__(self, *args):
        super().__init__(*args)
        channel = grpc.insecure_channel(self.server.grpc_address, CHANNEL_OPTIONS)
        self._client = Client(self.exits.enter_context(channel))

    def take(self):
        [job] = self._client.poll(self.name, maxJobsToActivate=1)
        variables, headers = json.loads(job.variables), json.loads(job.customHeaders)
        return self._run(job.key, job.processInstanceKey, job.retries, variables, headers)

    def _send(self, action, run, **fields):
        if "variables" in fields:
            fields["variables"] = json.dumps(fields["variables"])
        try:
            self._client.call(dict(self._CALLS)[action], jobKey=run.key, **fields)
        except grpc.RpcError as error:
            assert error.code() is grpc.StatusCode.NOT_FOUND, error
            return False
        return True


class CamundaRest(Camunda):
    _ROUTES = ("complete", "completion"), ("fail", "failure"), ("throw", "error")

    def take(self):
        request = {"type": self.name, "timeout": LEASE_MS, "maxJobsToActivate": 1}
        answer = self.server.post("/v2/jobs/activation", json=request | {"requestTimeout": 30_000})
        [job] = answer.json()["jobs"]
        names = "jobKey", "processInstanceKey", "retries", "variables", "customHeaders"
        return self._run(*(job[name] for name in names))

    def _send(self, action, run, **fields):
        path = f"/v2/jobs/{run.key}"
        if action == "extend":
            answer = self.server.client.patch(path, json={"changeset": fields})
        else:
            answer = self.server.post(f"{path}/{dict(self._ROUTES)[action]}", json=fields)
        assert answer.status_code in (204, 404), answer.text
        return answer.status_code == 204

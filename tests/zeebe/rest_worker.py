"""Works and produces jobs with camunda-orchestration-sdk. Arguments: address, token, job type."""

import asyncio
import json
import sys

from camunda_orchestration_sdk import CamundaAsyncClient, errors, models
from camunda_orchestration_sdk.runtime.job_worker import JobError, JobFailure, WorkerConfig

ADDRESS, TOKEN, JOB_TYPE = sys.argv[1:]
waited = set()


async def handle(job):
    act, headers = job.variables.to_dict().get("act"), job.custom_headers
    if act == "throw":
        raise JobError("NO_FUNDS", "too poor")
    if act == "fail":
        raise ValueError("no luck")
    if act == "wait" and job.process_instance_key not in waited:
        waited.add(job.process_instance_key)
        raise JobFailure("429", retries=job.retries, retry_back_off=10)
    changeset = models.JobChangeset(timeout=600_000)
    await job.client.update_job(job.job_key, data=models.JobUpdateRequest(changeset=changeset))
    return {"double": 2 * job.variables["n"], "attempt": headers["attempt"], "retries": job.retries}


async def main():
    configuration = {
        "CAMUNDA_REST_ADDRESS": ADDRESS,
        "CAMUNDA_AUTH_STRATEGY": "BASIC",
        "CAMUNDA_BASIC_AUTH_USERNAME": "python",
        "CAMUNDA_BASIC_AUTH_PASSWORD": TOKEN,
    }
    async with CamundaAsyncClient(configuration=configuration) as client:

        def create(process=JOB_TYPE, **fields):
            request = {"processDefinitionId": process, "variables": {"n": 21}, **fields}
            return client.create_process_instance(
                data=models.ProcessCreationById.from_dict(request)
            )

        seen = {"version": (await client.get_topology()).gateway_version}
        unwanted = (await create()).process_instance_key
        await client.cancel_process_instance(unwanted, data=None)
        try:
            await client.cancel_process_instance(unwanted, data=None)
        except errors.NotFoundError as error:
            seen["again"] = error.parsed.title
        try:
            await create("nobodys")
        except errors.BadRequestError as error:
            seen["undeclared"] = error.parsed.title
        config = WorkerConfig(JOB_TYPE, job_timeout_milliseconds=60_000, with_lease=True)
        client.create_job_worker(config, handle)
        ended = await create(awaitCompletion=True, requestTimeout=60_000)
        print("saw", json.dumps(seen | {"double": ended.variables["double"]}), flush=True)
        await client.run_workers()


asyncio.run(main())

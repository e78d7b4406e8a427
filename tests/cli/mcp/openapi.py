"""Validates the API's description, then calls every tool and holds each request and reply against it."""

import os

import httpx2
from jsonschema import Draft202012Validator
from members import claimq
from openapi_spec_validator import validate

http = httpx2.Client(base_url=f"http://{os.environ['SERVER']}", timeout=100)
claimq("account", "add", "agent")
STAFF, AGENT = (claimq("account", "key", name) for name in ["me", "agent"])
ADDER = claimq("account", "key", "agent", "--add-only", "--lane", "ci")
DOCUMENT = http.get("/openapi.json", headers={"Authorization": f"Bearer {STAFF}"}).json()
validate(DOCUMENT)
succeeded = set()


def check(value, described):
    if "$ref" in described:
        described = DOCUMENT["components"]["responses"][described["$ref"].rsplit("/", 1)[1]]
    schema = described["content"]["application/json"]["schema"]
    Draft202012Validator({**schema, "components": DOCUMENT["components"]}).validate(value)


def call(bearer, tool, expect=200, **arguments):
    path = f"/api/{tool}"
    operation = DOCUMENT["paths"][path]["post"]
    reply = http.post(path, json=arguments, headers={"Authorization": f"Bearer {bearer}"})
    assert (reply.status_code, reply.headers["content-type"]) == (expect, "application/json"), reply.text
    check(reply.json(), operation["responses"][str(expect)])
    if expect == 200:
        check(arguments, operation["requestBody"])
        succeeded.add(path)
    return reply.json()


def claim():
    task = call(AGENT, "claim-next-task", lease="5m")["task"]
    return {"id": task["id"], "token": task["token"]}


call(AGENT, "claim-next-task")
call(
    STAFF, "create-task", title="Plan", description="Do it", payload={"a": [1]}, type="t", lane="l", mutex="m",
    tags=["x"], due_at="+1d", scheduled_for="2020-01-01", key="k", source="s", source_id="1", reviewer="me",
    requires_review=True, assigned_to="agent",
)
held = claim()
call(AGENT, "renew-claim", **held)
call(AGENT, "add-note", **held, note="Begun")
call(AGENT, "prime")
call(AGENT, "fail-task", **held, reason="Which?", needs_human=True)
call(STAFF, "read-inbox")
call(STAFF, "answer-task", id=1, text="That")
call(AGENT, "release-task", **claim())
call(AGENT, "reassign-task", **claim(), to="agent", note="Later")
call(STAFF, "create-task", title="Part", parent=1)
call(STAFF, "cancel-task", id=2, tree=True)
for dry_run in [True, False]:
    call(STAFF, "undo-task", id=2, dry_run=dry_run)
    call(STAFF, "update-task", id=1, priority="high", dry_run=dry_run)
for dry_run in [True, False]:
    call(STAFF, "edit-task", id=2, status="resolved", dry_run=dry_run)
call(AGENT, "complete-task", **claim(), result=[1])
call(STAFF, "review-task", id=1, verdict="accept")
call(STAFF, "get-task", id="key:k", field="payload.a")
claimq("submit", "--", "echo", "x" * 30_000)
claimq("submit", "--", "echo")
claimq("work", "--commands", "--drain")
for task in range(1, 5):
    call(STAFF, "get-task", id=task)
    call(STAFF, "get-task-output", id=task)
call(STAFF, "list-tasks", all=True, limit=1)
call(STAFF, "report")
call(ADDER, "create-task", title="Build")
assert succeeded == set(DOCUMENT["paths"]), set(DOCUMENT["paths"]) - succeeded

call(STAFF, "create-task", 400)
call("wrong", "prime", 401)
call(ADDER, "prime", 403)
call(STAFF, "get-task", 404, id=99)
call(STAFF, "cancel-task", 409, id=1)

"""The real template, deployed with the SAM CLI."""

import json
import re
import shlex
import shutil
import subprocess
import zipfile

from rig.waiting import eventually


def package(root, binaries, folder):
    """Lays out the template with a zip of each function that it names.

    A debug binary is about as large as a function may be, so each zip holds a script that starts it in place.
    """
    shutil.copy(root / "template.yaml", folder)
    shutil.copytree(root / "infra", folder / "infra")
    template = (root / "template.yaml").read_text()
    for path, name in re.findall(r"CodeUri: (target/lambda/([\w-]+)/bootstrap\.zip)", template):
        (folder / path).parent.mkdir(parents=True)
        bootstrap = zipfile.ZipInfo("bootstrap")
        bootstrap.external_attr = 0o100755 << 16
        with zipfile.ZipFile(folder / path, "w") as archive:
            archive.writestr(bootstrap, f"#!/bin/sh\nexec {shlex.quote(str(binaries.resolve() / name))}\n")
    return folder


class Stack:
    def __init__(self, sam, project, emulator, name, **parameters):
        self.emulator, self.project, self.name = emulator, project, name
        overrides = [f"{key}={value}" for key, value in parameters.items()]
        command = [sam, "deploy", "--stack-name", name, "--resolve-s3", "--no-confirm-changeset"]
        command += ["--capabilities", "CAPABILITY_IAM"]
        command += ["--parameter-overrides", *overrides] if overrides else []
        done = subprocess.run(command, cwd=project, env=emulator.environment, text=True, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr

        [described] = emulator.client("cloudformation").describe_stacks(StackName=name)["Stacks"]
        self.outputs = {output["OutputKey"]: output["OutputValue"] for output in described["Outputs"]}
        self.bucket, _, self.prefix = self.outputs["Lake"].removeprefix("s3://").partition("/")
        self.s3 = emulator.client("s3")
        if "GuardFunction" in self.outputs:
            self.retype_concurrency(self.outputs["GuardFunction"])

    def retype_concurrency(self, function):
        """MiniStack leaves a Number parameter as text, on which its queue poller stumbles."""
        functions = self.emulator.client("lambda")
        for mapping in functions.list_event_source_mappings(FunctionName=function)["EventSourceMappings"]:
            limit = int(mapping["ScalingConfig"]["MaximumConcurrency"])
            functions.update_event_source_mapping(
                UUID=mapping["UUID"], ScalingConfig={"MaximumConcurrency": limit}
            )

    def put(self, path, content):
        """Writes below the lake, and returns the object's key."""
        self.s3.put_object(Bucket=self.bucket, Key=self.prefix + path, Body=content.encode())
        return self.prefix + path

    def keys(self, path):
        pages = self.s3.get_paginator("list_objects_v2").paginate(
            Bucket=self.bucket, Prefix=self.prefix + path
        )
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]

    def read(self, key):
        return self.s3.get_object(Bucket=self.bucket, Key=key)["Body"].read()

    def download(self, path, folder):
        for key in self.keys(path):
            (folder / key).parent.mkdir(parents=True, exist_ok=True)
            (folder / key).write_bytes(self.read(key))
        return folder / (self.prefix + path)

    def invoke(self, function, event):
        reply = self.emulator.client("lambda").invoke(FunctionName=function, Payload=json.dumps(event))
        return json.load(reply["Payload"])

    def guard(self, event):
        return self.invoke(self.outputs["GuardFunction"], event)

    def log(self, function):
        settings = self.emulator.client("lambda").get_function_configuration(FunctionName=function)
        pages = self.emulator.client("logs").get_paginator("filter_log_events")
        pages = pages.paginate(logGroupName=settings["LoggingConfig"]["LogGroup"])
        return "\n".join(event["message"] for page in pages for event in page["events"])

    def execute(self, machine, given):
        """Runs a state machine to its end."""
        states = self.emulator.client("stepfunctions")
        started = states.start_execution(stateMachineArn=self.outputs[machine], input=json.dumps(given))

        def ended():
            execution = states.describe_execution(executionArn=started["executionArn"])
            return execution["status"] != "RUNNING" and execution

        return eventually(ended, machine)

    def delete(self):
        formation = self.emulator.client("cloudformation")
        formation.delete_stack(StackName=self.name)
        formation.get_waiter("stack_delete_complete").wait(StackName=self.name, WaiterConfig={"Delay": 1})

"""The real template, deployed with the SAM CLI."""

import json

from emulator_deploy import deploy

from rig.waiting import eventually


class Stack:
    def __init__(self, sam, project, emulator, name, **parameters):
        self.sam, self.project, self.emulator, self.name = sam, project, emulator, name
        self.update(**parameters)
        self.bucket, _, self.prefix = self.outputs["Lake"].removeprefix("s3://").partition("/")
        self.s3 = emulator.client("s3")

    def update(self, **parameters):
        """Those that are not named keep their values."""
        overrides = " ".join(f'{key}="{value}"' for key, value in parameters.items())
        environment, client = self.emulator.environment, self.emulator.client
        self.outputs = deploy(self.sam, self.project, environment, client, self.name, overrides)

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

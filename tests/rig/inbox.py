"""Queues that collect what a subscriber would get."""

import json

from rig.waiting import eventually


class Inbox:
    def __init__(self, emulator, name):
        self.sqs = emulator.client("sqs")
        self.url = self.sqs.create_queue(QueueName=name)["QueueUrl"]
        attributes = self.sqs.get_queue_attributes(QueueUrl=self.url, AttributeNames=["QueueArn"])
        self.arn = attributes["Attributes"]["QueueArn"]
        self.received = []

    @classmethod
    def of_topic(cls, emulator, name, topic, **attributes):
        inbox = cls(emulator, name)
        emulator.client("sns").subscribe(
            TopicArn=topic, Protocol="sqs", Endpoint=inbox.arn, Attributes=attributes
        )
        inbox.admit("sns.amazonaws.com")
        return inbox

    @classmethod
    def of_events(cls, emulator, name, pattern):
        inbox = cls(emulator, name)
        emulator.client("events").put_rule(Name=name, EventPattern=json.dumps(pattern))
        emulator.client("events").put_targets(Rule=name, Targets=[{"Id": "inbox", "Arn": inbox.arn}])
        inbox.admit("events.amazonaws.com")
        return inbox

    def admit(self, service):
        allow = {"Effect": "Allow", "Principal": {"Service": service}, "Action": "sqs:SendMessage"}
        policy = {"Version": "2012-10-17", "Statement": [allow | {"Resource": self.arn}]}
        self.sqs.set_queue_attributes(QueueUrl=self.url, Attributes={"Policy": json.dumps(policy)})

    def about(self, text):
        """All the messages so far that mention `text`."""
        while batch := self.sqs.receive_message(QueueUrl=self.url, MaxNumberOfMessages=10).get("Messages"):
            for message in batch:
                self.received.append(json.loads(message["Body"]))
                self.sqs.delete_message(QueueUrl=self.url, ReceiptHandle=message["ReceiptHandle"])
        return [message for message in self.received if text in json.dumps(message, ensure_ascii=False)]

    def wait_for(self, text):
        return eventually(lambda: self.about(text), f"a message about {text}")[0]

"""Settings of the deployed stack whose effects only AWS can show."""

import json

import pytest
import yaml

PASSWORD = "example-password"
TABLE_BUCKETS = [f"arn:aws:s3tables:us-east-1:000000000000:bucket/{name}" for name in ("one", "two")]


@pytest.fixture(scope="module")
def full(emulator, deploy):
    audits = {"AthenaWorkGroup": "audits", "TrinoPassword": PASSWORD}
    crawlers = {"CrawlerNames": "none", "CrawlerDatabase": "none", "CrawlerPrefix": "raw/"}
    tables = {"TableBucketArns": ",".join(TABLE_BUCKETS)}
    return deploy(
        emulator,
        "full",
        LakePrefix="env=a/",
        LineageKey="example-lineage-key",
        **audits,
        **tables,
        **crawlers,
    )


def test_the_audit_function_is_not_retried_and_knows_its_engines(emulator, full):
    functions, name = emulator.client("lambda"), full.outputs["AuditFunction"]
    [invoking] = functions.list_function_event_invoke_configs(FunctionName=name)["FunctionEventInvokeConfigs"]
    assert invoking["MaximumRetryAttempts"] == 0
    variables = functions.get_function_configuration(FunctionName=name)["Environment"]["Variables"]
    assert (variables["LAKEGATE_ATHENA_WORKGROUP"], variables["TRINO_PASSWORD"]) == ("audits", PASSWORD)

    role = full.outputs["AuditRole"].rsplit("/")[-1]
    policy = json.dumps(emulator.client("iam").get_role_policy(RoleName=role, PolicyName="audit"))
    assert "athena:StopQueryExecution" in policy
    assert "lakeformation:GetDataAccess" in policy


def test_the_gate_may_use_the_named_table_buckets_and_its_own_secrets(emulator, full):
    iam = emulator.client("iam")
    attached = iam.list_attached_role_policies(RoleName=full.outputs["GuardRole"].rsplit("/")[-1])
    policies = [
        iam.get_policy_version(PolicyArn=policy["PolicyArn"], VersionId="v1")["PolicyVersion"]["Document"]
        for policy in attached["AttachedPolicies"]
    ]
    resources = {it["Sid"]: it["Resource"] for policy in policies for it in policy["Statement"]}
    assert resources["TableBuckets"] == TABLE_BUCKETS + [f"{bucket}/table/*" for bucket in TABLE_BUCKETS]
    assert resources["CatalogSecrets"].endswith(f":parameter{full.outputs['Secrets']}*")


@pytest.mark.parametrize(
    ("function", "queue"),
    [
        ("GuardFunction", "GateQueue"),
        ("CrawlerWindowFunction", "LateDataQueue"),
        ("NotifyFunction", "AlertQueue"),
    ],
)
def test_a_message_is_hidden_for_six_timeouts(emulator, full, function, queue):
    sqs = emulator.client("sqs")
    url = sqs.get_queue_url(QueueName=full.outputs[queue].rsplit(":")[-1])["QueueUrl"]
    hidden = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]["VisibilityTimeout"]
    settings = emulator.client("lambda").get_function_configuration(FunctionName=full.outputs[function])
    assert int(hidden) >= 6 * settings["Timeout"]


def test_the_rule_has_both_spellings_of_its_prefix(emulator, full):
    events = emulator.client("events")
    [rule] = events.list_rule_names_by_target(TargetArn=full.outputs["GateQueue"])["RuleNames"]
    keys = json.loads(events.describe_rule(Name=rule)["EventPattern"])["detail"]["object"]["key"]
    assert keys == [{"prefix": "env=a/landing/"}, {"prefix": "env%3Da/landing/"}]


def test_the_lineage_function_has_an_alarm(emulator, full):
    alarms = emulator.client("cloudwatch").describe_alarms()["MetricAlarms"]
    watched = {dimension["Value"] for alarm in alarms for dimension in alarm.get("Dimensions", [])}
    assert full.outputs["LineageFunction"] in watched


def test_the_bucket_keeps_no_copy_of_a_record_and_does_not_outlive_a_failed_deploy(root):
    template = yaml.load((root / "template.yaml").read_text(), yaml.BaseLoader)
    bucket = template["Resources"]["Bucket"]
    assert bucket["DeletionPolicy"] == "RetainExceptOnCreate"
    rules = {rule.get("Prefix"): rule for rule in bucket["Properties"]["LifecycleConfiguration"]["Rules"]}
    assert "ExpirationInDays" in rules["${LakePrefix}_lakegate/athena/"]
    assert "NoncurrentVersionExpiration" in rules["${LakePrefix}iceberg/"]

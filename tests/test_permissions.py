"""Each role of the template allows the calls that its function or state machine can make, and no others.

A function's calls are read from the symbols of its debug binary, of which the linker has dropped what nothing
reaches. This compares actions. Their resources are for `tests/aws/test_roles.py` and `lakegate doctor`.
"""

import functools
import re
import subprocess
import tomllib

import pytest
import yaml
from rig.pages import ROOT

# This loader takes tags such as `!Ref`, and leaves every value a text.
RESOURCES = yaml.load((ROOT / "template.yaml").read_text(), yaml.BaseLoader)["Resources"]

# The calls that need other actions than the one of their name.
NEEDS = {
    "s3:HeadObject": "s3:GetObject",
    "s3:ListObjectsV2": "s3:ListBucket",
    "s3:ListMultipartUploads": "s3:ListBucketMultipartUploads",
    "s3:DeleteObjects": "s3:DeleteObject",
    "s3:CreateMultipartUpload": "s3:PutObject",
    "s3:UploadPart": "s3:PutObject",
    "s3:CompleteMultipartUpload": "s3:PutObject",
    "s3:CopyObject": "s3:GetObject s3:PutObject",
    "s3:UploadPartCopy": "s3:GetObject s3:PutObject",
    "glue:BatchUpdatePartition": "glue:BatchUpdatePartition glue:UpdatePartition",
    "sts:GetCallerIdentity": "",
    # Only for a directory bucket, which the template does not provide for.
    "s3:CreateSession": "",
    # A role that the config names comes with `GuardPolicyArn`. The rest is the SDK's, outside Lambda.
    "sts:AssumeRole": "",
    "sts:AssumeRoleWithWebIdentity": "",
    "sso:GetRoleCredentials": "",
    "ssooidc:CreateToken": "",
}

# The linker keeps every method of a trait object. These count only if the function's crates name the method.
BEHIND = {
    "s3:GetObjectVersion": r"\.open_version\(",
    "s3:PutObject": r"store(\(\))?\s*\.(put|upload|rename)\(",
    "s3:DeleteObject": r"store(\(\))?\s*\.(delete\w*|rename)\(",
    "s3:AbortMultipartUpload": r"\.(upload|rename|abort_upload)\(",
    "s3:ListBucketMultipartUploads": r"\.uploads_in\(",
}

# Only the command `migrate` replaces a table. A function that finds it interrupted leaves that step to it.
MIGRATE = {"glue:DeleteTable": r"drop_table|\bmigrate\("}

# What is linked and never called, and the code that has the call. The function must not name that code.
UNREACHED = {
    "Guard": MIGRATE,
    "Audit": MIGRATE,
    "Stream": MIGRATE,
    "CrawlerWindow": {
        "glue:GetCrawlerMetrics": "advice|Advi",
        "glue:GetDataQualityRuleset": "ruleset",
        "glue:CreateDatabase glue:CreateTable glue:DeleteTable glue:GetPartitions": "catalog",
        "glue:BatchCreatePartition glue:BatchUpdatePartition glue:UpdatePartition": "catalog",
        "s3:PutObject s3:DeleteObject": r"Notifier|\.put\(|\.delete",
    },
}

# What AWS does under a role, and for which functions.
KEY = "kms:Decrypt kms:GenerateDataKey"
ON_ITS_BEHALF = {
    f"logs:CreateLogStream logs:PutLogEvents {KEY}": "Guard Stream Audit CrawlerWindow Lineage Notify",
    # Lambda reads their queues.
    "sqs:ReceiveMessage sqs:DeleteMessage sqs:GetQueueAttributes": "Guard CrawlerWindow Notify",
    # Glue, for an encrypted catalog.
    "kms:Encrypt": "Guard Stream Audit CrawlerWindow",
    # S3 Tables, behind its REST endpoint and behind S3's calls for a table's files.
    """s3tables:GetTableBucket s3tables:GetNamespace s3tables:CreateNamespace s3tables:CreateTable
    s3tables:GetTableMetadataLocation s3tables:UpdateTableMetadataLocation s3tables:GetTableData
    s3tables:PutTableData""": "Guard Stream Audit",
    # Athena.
    """s3:GetBucketLocation s3:ListMultipartUploadParts glue:GetDatabase glue:GetDatabases glue:GetTables
    glue:GetPartition glue:BatchGetPartition lakeformation:GetDataAccess""": "Audit",
    # Lambda reads from MSK.
    """kafka:DescribeCluster kafka:DescribeClusterV2 kafka:GetBootstrapBrokers kafka-cluster:Connect
    kafka-cluster:DescribeClusterDynamicConfiguration kafka-cluster:DescribeGroup kafka-cluster:AlterGroup
    kafka-cluster:DescribeTopic kafka-cluster:ReadData ec2:CreateNetworkInterface ec2:DeleteNetworkInterface
    ec2:DescribeNetworkInterfaces ec2:DescribeSecurityGroups ec2:DescribeSubnets
    ec2:DescribeVpcs""": "Lineage Stream",
    # And from Kinesis.
    """kinesis:DescribeStream kinesis:DescribeStreamSummary kinesis:GetRecords kinesis:GetShardIterator
    kinesis:ListShards""": "Stream",
}

TASKS = {
    "lambda:invoke": "lambda:InvokeFunction",
    "s3:listObjectsV2": "s3:ListBucket",
    "s3:putObject": "s3:PutObject s3:GetObject s3:ListMultipartUploadParts s3:AbortMultipartUpload",
    "DISTRIBUTED": """states:StartExecution states:DescribeExecution states:StopExecution
        states:RedriveExecution""",
}


def of_type(kind):
    return [name for name, resource in RESOURCES.items() if resource["Type"] == f"AWS::Serverless::{kind}"]


def statements(node):
    """Those that allow, under any condition, also in the template's managed policies that `node` names."""
    if isinstance(node, dict) and "Action" in node:
        return [node] if node["Effect"] == "Allow" and "Principal" not in node else []
    if isinstance(node, str):
        is_policy = RESOURCES.get(node, {}).get("Type") == "AWS::IAM::ManagedPolicy"
        return statements(RESOURCES[node]) if is_policy else []
    return [
        found for inner in (node.values() if isinstance(node, dict) else node) for found in statements(inner)
    ]


def allowed_to(name):
    allowing = statements(RESOURCES[RESOURCES[name]["Properties"]["Role"].removesuffix(".Arn")])
    lists = [it["Action"] if isinstance(it["Action"], list) else [it["Action"]] for it in allowing]
    return {action for actions in lists for action in actions}


def words(texts):
    return {word for text in texts for word in text.split()}


@functools.cache
def crates_of(folder):
    names = tomllib.loads((folder / "Cargo.toml").read_text())["dependencies"]
    ours = [ROOT / "crates" / name.removeprefix("lakegate-") for name in names if name.startswith("lakegate")]
    return {folder}.union(*map(crates_of, ours))


def code_of(crates):
    files = [file for crate in crates for file in crate.glob("src/**/*.rs")]
    return "".join(file.read_text().partition("#[cfg(test)]")[0] for file in files)


@functools.cache
def linked_calls(binary):
    symbols = subprocess.check_output(["nm", "--demangle", "--defined-only", binary], text=True)
    typed = set(re.findall(r"aws_sdk_(\w+)::operation::\w+::(\w+)::orchestrate\b", symbols))
    calls = {
        f"{'events' if service == 'eventbridge' else service}:{operation}" for service, operation in typed
    }
    # A call through `Api` counts if its module is linked.
    for file in [*ROOT.glob("crates/*/src/**/*.rs"), *ROOT.glob("functions/*/src/**/*.rs")]:
        raw = re.findall(r'\.(?:call|find)\(\s*(?:Service::)?([A-Z]\w+),\s*"(\w+)"', file.read_text())
        _, crate, _, *path = file.relative_to(ROOT).with_suffix("").parts
        module = "::".join(
            part for part in (crate.replace("-", "_"), *path) if part not in ("mod", "lib", "main")
        )
        if raw and f"{module}::" in symbols:
            calls |= {f"{service.lower()}:{operation}" for service, operation in raw}
    return calls


@pytest.mark.parametrize("name", of_type("Function"))
def test_a_function_may_do_what_it_can_and_no_more(binaries, name):
    folder = ROOT / "functions" / RESOURCES[name]["Properties"]["CodeUri"].split("/")[-2]
    needed = words(NEEDS.get(call, call) for call in linked_calls(binaries / folder.name))
    assert "s3:GetObject" in needed, "the binary has no symbols; use a debug build"
    needed.add("s3:GetObjectVersion")

    callers = code_of(crates_of(folder) - {ROOT / "crates/aws", ROOT / "crates/store"})
    needed -= {action for action, method in BEHIND.items() if not re.search(method, callers)}
    for actions, entry in UNREACHED.get(name, {}).items():
        assert words([actions]) <= needed, actions
        assert not re.search(entry, code_of([folder])), actions
        needed -= words([actions])

    needed |= words(actions for actions, functions in ON_ITS_BEHALF.items() if name in functions.split())
    assert needed - allowed_to(name) == set(), "the role lacks these"
    assert allowed_to(name) - needed == set(), "the function never uses these"


@pytest.mark.parametrize(
    ("actions", "complaint"),
    [([], "the role lacks"), (["ssm:GetParameter", "ssm:PutParameter"], "never uses")],
)
def test_a_change_on_one_side_would_be_found(binaries, monkeypatch, actions, complaint):
    [statement] = [it for it in statements(RESOURCES["NotifyRole"]) if it["Sid"] == "Webhooks"]
    monkeypatch.setitem(statement, "Action", actions)
    with pytest.raises(AssertionError, match=complaint):
        test_a_function_may_do_what_it_can_and_no_more(binaries, "Notify")


@pytest.mark.parametrize("name", of_type("StateMachine"))
def test_a_state_machine_may_do_what_it_can_and_no_more(name):
    definition = (ROOT / RESOURCES[name]["Properties"]["DefinitionUri"]).read_text()
    tasks = re.findall(r'(?:states:::|"Mode": ")([\w:.-]+)', definition)
    needed = words(TASKS.get(task) or re.sub(r":.", lambda first: first[0].upper(), task) for task in tasks)
    assert allowed_to(name) == needed | words([KEY])

AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: lakegate, a quality gate for an S3 data lake

Metadata:
  AWS::CloudFormation::Interface:
    ParameterGroups:
      - Label: {default: Lake}
        Parameters: [LakeBucket, LakePrefix, KmsKeyArn]
      - Label: {default: Gate}
        Parameters:
          [EnableGate, SourceBucket, SourcePrefix, GlueDatabase, TableBucketArns,
           GuardMemory, GuardStorage, GuardConcurrency, GuardPolicyArn]
      - Label: {default: Streams}
        Parameters: [KinesisStreamArn, KafkaClusterArn, KafkaTopic, StreamBatchSeconds, EnableStream]
      - Label: {default: Audits}
        Parameters: [AthenaWorkGroup, TrinoPassword, AuditPolicyArn]
      - Label: {default: Crawlers}
        Parameters:
          [CrawlerNames, CrawlerDatabase, CrawlerBucket, CrawlerPrefix, CrawlerSchedule,
           CrawlerLayout, CrawlerKeep, CrawlerSince, CrawlerTimezone, CrawlerPath, CrawlerPolicyArn]
      - Label: {default: Lineage}
        Parameters: [LineageKey, LineageClusterArn, LineageTopic, OpenLineageApiKey]
      - Label: {default: Alerts}
        Parameters: [AlertEmail, DigestSeconds, AlertOnGlue, EventBus]
      - Label: {default: Functions}
        Parameters: [Architecture, LogRetentionDays]

Parameters:
  AlertEmail:
    Type: String
    Default: ""
    Description: An address that gets every alert and alarm. Empty subscribes nobody.
    AllowedPattern: ^([^@\s]+@[^@\s]+)?$
    ConstraintDescription: must be an email address, or empty
  LakeBucket:
    Type: String
    Default: ""
    Description: The name of your own bucket for the lake, in this region. Empty makes a new one.
    AllowedPattern: ^([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])?$
    ConstraintDescription: must be a bucket's name without s3://, or empty
  LakePrefix:
    Type: String
    Default: ""
    Description: The lake's folder in its bucket, such as lake/. Empty is the whole bucket.
    AllowedPattern: ^([^/*?$]+/)*$
    ConstraintDescription: must end in / and not begin with it, and have none of * ? $
  EnableGate:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: False leaves out the guard function, its queue, its state machines, its dashboard and the audit function.
  SourceBucket:
    Type: String
    Default: ""
    Description: The bucket in which files land, in this region. Empty is the lake's bucket.
    AllowedPattern: ^([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])?$
    ConstraintDescription: must be a bucket's name without s3://, or empty
  SourcePrefix:
    Type: String
    Default: ""
    Description: The folder above all sources. Empty is the lake's landing/, or all of SourceBucket if that is set.
    AllowedPattern: ^([^/*?$]+/)*$
    ConstraintDescription: must end in / and not begin with it, and have none of * ? $
  GlueDatabase:
    Type: String
    Default: lakegate
    Description: The Glue database in which the gate may keep tables. A * matches any text.
    AllowedPattern: ^[a-z0-9_*-]+$
    ConstraintDescription: must be made of a-z 0-9 _ - *
  TableBucketArns:
    Type: String
    Default: ""
    Description: The buckets of S3 Tables in which the gate may keep tables, separated by commas. Empty grants nothing there.
    AllowedPattern: ^(arn:[a-z-]+:s3tables:[a-z0-9-]+:\d{12}:bucket/[a-z0-9_-]+(,arn:[a-z-]+:s3tables:[a-z0-9-]+:\d{12}:bucket/[a-z0-9_-]+)*)?$
    ConstraintDescription: must be ARNs of table buckets, with commas and no spaces between them, or empty
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
    Description: What the functions were built for. `make deploy` sets it.
  GuardMemory:
    Type: Number
    Default: 3008
    MinValue: 512
    MaxValue: 10240
    Description: The guard's memory in MB. Each 1769 MB brings one core.
  GuardStorage:
    Type: Number
    Default: 2048
    MinValue: 512
    MaxValue: 10240
    Description: The /tmp of the guard and of the audit function in MB, for rules that spill, such as IsUnique.
  GuardConcurrency:
    Type: Number
    Default: 20
    MinValue: 2
    MaxValue: 1000
    Description: How many guards the queue, and each backfill, may run at once.
  GuardPolicyArn:
    Type: String
    Default: ""
    Description: A managed policy to add to the roles of the guard and the stream function, for folders other than the default ones.
    AllowedPattern: ^(arn:[a-z-]+:iam::\w+:policy/.+)?$
    ConstraintDescription: must be the ARN of a managed policy, or empty
  KinesisStreamArn:
    Type: String
    Default: ""
    Description: A Kinesis data stream to gate. Empty reads from none.
    AllowedPattern: ^(arn:[a-z-]+:kinesis:[a-z0-9-]+:\d{12}:stream/[A-Za-z0-9._-]+)?$
    ConstraintDescription: must be the ARN of a Kinesis data stream, or empty
  KafkaClusterArn:
    Type: String
    Default: ""
    Description: An MSK cluster with a topic to gate. Empty reads from none.
    AllowedPattern: ^(arn:[a-z-]+:kafka:[a-z0-9-]+:\d{12}:cluster/[^*?]+)?$
    ConstraintDescription: must be the ARN of an MSK cluster, or empty
  KafkaTopic:
    Type: String
    Default: events
    Description: With KafkaClusterArn, that topic.
    AllowedPattern: ^[A-Za-z0-9_-][A-Za-z0-9._-]*$
    ConstraintDescription: must be a topic's name
  StreamBatchSeconds:
    Type: Number
    Default: 60
    MinValue: 0
    MaxValue: 300
    Description: How long a shard's messages are gathered into one batch. Each batch costs as much as a small file.
  EnableStream:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: True makes the stream function also without a stream above, for Firehose or a trigger of your own.
  AthenaWorkGroup:
    Type: String
    Default: ""
    Description: The Athena workgroup in which audits and upserts may run. Empty grants no use of Athena.
    AllowedPattern: ^[A-Za-z0-9._-]*$
    ConstraintDescription: must be a workgroup's name, or empty
  TrinoPassword:
    Type: String
    Default: ""
    NoEcho: true
    Description: The password that audits and upserts show to a Trino, over HTTPS. Empty shows none.
  AuditPolicyArn:
    Type: String
    Default: ""
    Description: A managed policy to add to the audit function's role, for tables outside the lake.
    AllowedPattern: ^(arn:[a-z-]+:iam::\w+:policy/.+)?$
    ConstraintDescription: must be the ARN of a managed policy, or empty
  CrawlerNames:
    Type: String
    Default: ""
    Description: >-
      The Glue crawlers whose windows are kept. A * matches any text. With CrawlerLayout, one crawler's name.
      Empty leaves out the function, and grants nothing on any crawler.
  CrawlerDatabase:
    Type: String
    Default: ""
    Description: With CrawlerNames, the database of those crawlers' tables. A * matches any text.
    AllowedPattern: ^[a-z0-9_*-]*$
    ConstraintDescription: must be made of a-z 0-9 _ - *
  CrawlerBucket:
    Type: String
    Default: ""
    Description: The bucket that they crawl. Empty is the lake's. With this or CrawlerPrefix, S3 events report late data.
    AllowedPattern: ^([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])?$
    ConstraintDescription: must be a bucket's name without s3://, or empty
  CrawlerPrefix:
    Type: String
    Default: ""
    Description: The folder above all their include paths, such as raw/.
    AllowedPattern: ^([^/*?$]+/)*$
    ConstraintDescription: must end in / and not begin with it, and have none of * ? $
  CrawlerSchedule:
    Type: String
    Default: rate(6 hours)
    Description: When the windows are checked, besides after each crawl.
  CrawlerLayout:
    Type: String
    Default: ""
    Description: For one crawler and no config file, its date folders, such as */{yyyy}/{MM}/{dd}. Empty uses the config.
  CrawlerKeep:
    Type: String
    Default: 3 months
    Description: With CrawlerLayout, how much stays visible.
  CrawlerSince:
    Type: String
    Default: ""
    Description: With CrawlerLayout, the oldest year.
    AllowedPattern: ^(\d{4})?$
    ConstraintDescription: must be a year, or empty
  CrawlerTimezone:
    Type: String
    Default: UTC
    Description: With CrawlerLayout, the zone in which folders are named.
  CrawlerPath:
    Type: String
    Default: ""
    Description: With CrawlerLayout, the include path of the S3 target, if the crawler has several.
  CrawlerPolicyArn:
    Type: String
    Default: ""
    Description: A managed policy to add to that function's role, for further buckets and databases.
    AllowedPattern: ^(arn:[a-z-]+:iam::\w+:policy/.+)?$
    ConstraintDescription: must be the ARN of a managed policy, or empty
  LineageKey:
    Type: String
    Default: ""
    NoEcho: true
    Description: The key that senders of OpenLineage events must show. Empty leaves out the URL that takes them.
    AllowedPattern: ^([!-~]{16,256})?$
    ConstraintDescription: must have 16 to 256 ASCII characters and no space, or be empty
  LineageClusterArn:
    Type: String
    Default: ""
    Description: An MSK cluster from which OpenLineage events are read. Empty reads from none.
    AllowedPattern: ^(arn:[a-z-]+:kafka:[a-z0-9-]+:\d{12}:cluster/[^*?]+)?$
    ConstraintDescription: must be the ARN of an MSK cluster, or empty
  LineageTopic:
    Type: String
    Default: openlineage
    Description: With LineageClusterArn, the topic that has the events.
    AllowedPattern: ^[A-Za-z0-9_-][A-Za-z0-9._-]*$
    ConstraintDescription: must be a topic's name
  OpenLineageApiKey:
    Type: String
    Default: ""
    NoEcho: true
    Description: The key that the guard shows to the URL in the config's `emit`. Empty shows none.
  DigestSeconds:
    Type: Number
    Default: 300
    MinValue: 0
    MaxValue: 86400
    Description: After a dataset's first alert, its failures are gathered for this long into one digest.
  AlertOnGlue:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: True also alerts on the failed results of Glue Data Quality and DataBrew.
  EventBus:
    Type: String
    Default: default
    Description: The name of the existing bus that gets lakegate's events.
    AllowedPattern: ^[A-Za-z0-9._-]+$
    ConstraintDescription: must be a bus's name, not its ARN
  KmsKeyArn:
    Type: String
    Default: ""
    Description: Your KMS key for the lake's bucket, new or your own, the queues, the topic and the logs. Empty uses AWS's own keys.
    AllowedPattern: ^(arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/.+)?$
    ConstraintDescription: must be the ARN of a key, not of an alias, or empty
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 3653]
    Description: How long the functions' logs are kept.

Rules:
  SourceIsNotTheWholeLake:
    RuleCondition: !And [!Not [!Equals [!Ref SourceBucket, ""]], !Equals [!Ref SourceBucket, !Ref LakeBucket]]
    Assertions:
      - Assert: !Not [!Equals [!Ref SourcePrefix, ""]]
        AssertDescription: SourceBucket is the lake's bucket; leave it empty, or set SourcePrefix
  StreamsNeedTheGate:
    RuleCondition: !Equals [!Ref EnableGate, "false"]
    Assertions:
      - Assert: !And [!Equals [!Ref KinesisStreamArn, ""], !Equals [!Ref KafkaClusterArn, ""], !Equals [!Ref EnableStream, "false"]]
        AssertDescription: A stream is to be gated; set EnableGate to true
  CrawlersHaveADatabase:
    RuleCondition: !Not [!Equals [!Ref CrawlerNames, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CrawlerDatabase, ""]]
        AssertDescription: CrawlerNames is set; set CrawlerDatabase to the database that those crawlers write to
  ALayoutIsForOneCrawler:
    RuleCondition: !Not [!Equals [!Ref CrawlerLayout, ""]]
    Assertions:
      - Assert: !Not [!Contains [["", "*"], !Ref CrawlerNames]]
        AssertDescription: CrawlerLayout is set; set CrawlerNames to the name of the one crawler that it is for

Conditions:
  Gate: !Equals [!Ref EnableGate, "true"]
  NewBucket: !Equals [!Ref LakeBucket, ""]
  SourceInLakeBucket: !Equals [!Ref SourceBucket, ""]
  NoSourcePrefix: !Equals [!Ref SourcePrefix, ""]
  SourceIsLanding: !And [!Condition SourceInLakeBucket, !Condition NoSourcePrefix]
  HasKey: !Not [!Equals [!Ref KmsKeyArn, ""]]
  HasEmail: !Not [!Equals [!Ref AlertEmail, ""]]
  HasGuardPolicy: !Not [!Equals [!Ref GuardPolicyArn, ""]]
  HasTableBuckets: !Not [!Equals [!Ref TableBucketArns, ""]]
  HasKinesis: !And [!Condition Gate, !Not [!Equals [!Ref KinesisStreamArn, ""]]]
  HasKafka: !And [!Condition Gate, !Not [!Equals [!Ref KafkaClusterArn, ""]]]
  Streams: !Or [!Condition HasKinesis, !Condition HasKafka, !And [!Condition Gate, !Equals [!Ref EnableStream, "true"]]]
  HasAthena: !Not [!Equals [!Ref AthenaWorkGroup, ""]]
  HasAuditPolicy: !Not [!Equals [!Ref AuditPolicyArn, ""]]
  Windows: !Not [!Equals [!Ref CrawlerNames, ""]]
  HasCrawlerLayout: !Not [!Equals [!Ref CrawlerLayout, ""]]
  HasCrawlerBucket: !Not [!Equals [!Ref CrawlerBucket, ""]]
  HasCrawlerPrefix: !Not [!Equals [!Ref CrawlerPrefix, ""]]
  HasCrawlerPolicy: !Not [!Equals [!Ref CrawlerPolicyArn, ""]]
  LateDataEvents: !And [!Condition Windows, !Or [!Condition HasCrawlerBucket, !Condition HasCrawlerPrefix]]
  HasLineageKey: !Not [!Equals [!Ref LineageKey, ""]]
  HasLineageCluster: !Not [!Equals [!Ref LineageClusterArn, ""]]
  TakesLineage: !Or [!Condition HasLineageKey, !Condition HasLineageCluster]
  GlueAlerts: !Equals [!Ref AlertOnGlue, "true"]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]

Resources:
  # ---------------------------------------------------------------- The lake

  Bucket:
    Type: AWS::S3::Bucket
    Condition: NewBucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - !If
            - HasKey
            - BucketKeyEnabled: true
              ServerSideEncryptionByDefault: {SSEAlgorithm: "aws:kms", KMSMasterKeyID: !Ref KmsKeyArn}
            - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      OwnershipControls:
        Rules: [{ObjectOwnership: BucketOwnerEnforced}]
      # With versions, a file that is overwritten before its turn can still be read.
      VersioningConfiguration: {Status: Enabled}
      NotificationConfiguration:
        EventBridgeConfiguration: {EventBridgeEnabled: true}
      LifecycleConfiguration:
        Rules:
          - Id: unfinished-uploads
            Status: Enabled
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 2}
          - Id: replaced-state
            Status: Enabled
            Prefix: !Sub ${LakePrefix}_lakegate/
            NoncurrentVersionExpiration: {NoncurrentDays: 1}
            ExpiredObjectDeleteMarker: true
          # Athena's answers may hold single values, and are read once.
          - Id: athena-results
            Status: Enabled
            Prefix: !Sub ${LakePrefix}_lakegate/athena/
            ExpirationInDays: 1
          - Id: backfill-reports
            Status: Enabled
            Prefix: !Sub ${LakePrefix}_lakegate/backfills/
            ExpirationInDays: 90
          # Else what is erased, expired, retracted or compacted would stay permanently, as an old version.
          - Id: removed-from-curated
            Status: Enabled
            Prefix: !Sub ${LakePrefix}curated/
            NoncurrentVersionExpiration: {NoncurrentDays: 7}
            ExpiredObjectDeleteMarker: true
          - Id: removed-from-quarantine
            Status: Enabled
            Prefix: !Sub ${LakePrefix}quarantine/
            NoncurrentVersionExpiration: {NoncurrentDays: 7}
            ExpiredObjectDeleteMarker: true
          - Id: removed-from-iceberg
            Status: Enabled
            Prefix: !Sub ${LakePrefix}iceberg/
            NoncurrentVersionExpiration: {NoncurrentDays: 7}
            ExpiredObjectDeleteMarker: true

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: NewBucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TlsOnly
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}

  # ---------------------------------------------------------------- The gate: S3 → EventBridge → SQS → guard

  ObjectLanded:
    Type: AWS::Events::Rule
    Condition: Gate
    Properties:
      Description: Queues each new object of the source for the gate
      EventPattern:
        source: [aws.s3]
        detail-type: [Object Created, Object Restore Completed]
        detail:
          bucket:
            name:
              - !If [SourceInLakeBucket, !If [NewBucket, !Ref Bucket, !Ref LakeBucket], !Ref SourceBucket]
          object:
            key: !If
              - SourceIsLanding
              # AWS does not say whether these keys are URL-encoded, so each prefix is there in both spellings.
              - - prefix: !Sub "${LakePrefix}landing/"
                - prefix: !Join ["%3D", !Split ["=", !Join ["+", !Split [" ", !Sub "${LakePrefix}landing/"]]]]
              - !If
                - NoSourcePrefix
                - [{exists: true}]
                - - prefix: !Ref SourcePrefix
                  - prefix: !Join ["%3D", !Split ["=", !Join ["+", !Split [" ", !Ref SourcePrefix]]]]
      Targets:
        - Id: queue
          Arn: !GetAtt GateQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt GateDeadLetters.Arn}

  GateQueue:
    Type: AWS::SQS::Queue
    Condition: Gate
    Properties:
      # Six times the guard's timeout, as AWS advises. The guard shortens it for a message that it hands back.
      VisibilityTimeout: 5400
      RedrivePolicy: {deadLetterTargetArn: !GetAtt GateDeadLetters.Arn, maxReceiveCount: 6}
      MessageRetentionPeriod: 1209600
      KmsMasterKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      SqsManagedSseEnabled: !If [HasKey, !Ref AWS::NoValue, true]

  GateDeadLetters:
    Type: AWS::SQS::Queue
    Condition: Gate
    Properties:
      MessageRetentionPeriod: 1209600
      KmsMasterKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      SqsManagedSseEnabled: !If [HasKey, !Ref AWS::NoValue, true]

  GateQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: Gate
    Properties:
      Queues: [!Ref GateQueue, !Ref GateDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: Rules
            Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: "*"
            Condition:
              ArnLike:
                aws:SourceArn:
                  - !GetAtt ObjectLanded.Arn
                  # For further sources, which the user connects with rules of their own.
                  - !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${AWS::StackName}-source-*
          - Sid: TlsOnly
            Effect: Deny
            Principal: "*"
            Action: sqs:*
            Resource: "*"
            Condition: {Bool: {aws:SecureTransport: "false"}}

  Guard:
    Type: AWS::Serverless::Function
    Condition: Gate
    Properties:
      Description: Gates each object that lands
      CodeUri: target/lambda/guard/bootstrap.zip
      Role: !GetAtt GuardRole.Arn
      Timeout: 900
      MemorySize: !Ref GuardMemory
      EphemeralStorage: {Size: !Ref GuardStorage}
      LoggingConfig: {LogGroup: !Ref GuardLogs}
      Environment:
        Variables:
          LAKEGATE_CONFIG: !Sub
            - s3://${Lake}/${LakePrefix}config/lakegate.toml
            - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
          LAKEGATE_EVENT_BUS: !Ref EventBus
          LAKEGATE_SECRETS: !Sub /lakegate/${AWS::StackName}/secrets/
          OPENLINEAGE_API_KEY: !Ref OpenLineageApiKey
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt GateQueue.Arn
            # Behind a slow object, others would use up their tries without being opened.
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref GuardConcurrency}

  GuardLogs:
    Type: AWS::Logs::LogGroup
    Condition: Gate
    Properties:
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  # Whoever finds a commit half done finishes it. So the audit function, which commits to carry out
  # `quarantine_retention` and to maintain Iceberg tables, needs all that the guard does.
  GatePolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: Gate
    Properties:
      Description: Reads the source and the config, and keeps the lake and its tables
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Not narrowed to prefixes: without it, S3 answers a missing key with 403 instead of 404.
          - Sid: List
            Effect: Allow
            Action: s3:ListBucket
            Resource:
              - !If [NewBucket, !GetAtt Bucket.Arn, !Sub "arn:${AWS::Partition}:s3:::${LakeBucket}"]
              - !If [SourceInLakeBucket, !Ref AWS::NoValue, !Sub "arn:${AWS::Partition}:s3:::${SourceBucket}"]
          - Sid: FindAbandonedUploads
            Effect: Allow
            Action: s3:ListBucketMultipartUploads
            Resource: !If [NewBucket, !GetAtt Bucket.Arn, !Sub "arn:${AWS::Partition}:s3:::${LakeBucket}"]
          - Sid: Read
            Effect: Allow
            Action: [s3:GetObject, s3:GetObjectVersion]
            Resource:
              - !Sub
                - arn:${AWS::Partition}:s3:::${Source}/${Prefix}*
                - Source: !If [SourceInLakeBucket, !If [NewBucket, !Ref Bucket, !Ref LakeBucket], !Ref SourceBucket]
                  Prefix: !If [SourceIsLanding, !Sub "${LakePrefix}landing/", !Ref SourcePrefix]
              - !Sub
                - arn:${AWS::Partition}:s3:::${Lake}/${LakePrefix}config/*
                - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
              - !Sub
                - arn:${AWS::Partition}:s3:::${Lake}/${LakePrefix}reference/*
                - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
          - Sid: Outputs
            Effect: Allow
            # Deleting is for `on_overwrite = "replace"`, `quarantine_retention`, an Iceberg table's old files, and
            # finishing what a command began.
            Action: [s3:GetObject, s3:GetObjectVersion, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource:
              - !Sub
                - arn:${AWS::Partition}:s3:::${Lake}/${LakePrefix}curated/*
                - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
              - !Sub
                - arn:${AWS::Partition}:s3:::${Lake}/${LakePrefix}quarantine/*
                - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
              - !Sub
                - arn:${AWS::Partition}:s3:::${Lake}/${LakePrefix}iceberg/*
                - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
          - Sid: State
            Effect: Allow
            Action: [s3:GetObject, s3:GetObjectVersion, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource:
              - !Sub
                - arn:${AWS::Partition}:s3:::${Lake}/${LakePrefix}_lakegate/*
                - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
          - Sid: Catalog
            Effect: Allow
            Action:
              - glue:CreateDatabase
              - glue:GetTable
              - glue:CreateTable
              - glue:UpdateTable
              - glue:GetPartitions
              - glue:BatchCreatePartition
              - glue:BatchUpdatePartition
              - glue:UpdatePartition
            Resource:
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/${GlueDatabase}
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/${GlueDatabase}/*
          # What S3 Tables asks for behind its Iceberg REST endpoint. No table can be deleted.
          - !If
            - HasTableBuckets
            - Sid: TableBuckets
              Effect: Allow
              Action:
                - s3tables:GetTableBucket
                - s3tables:GetNamespace
                - s3tables:CreateNamespace
                - s3tables:CreateTable
                - s3tables:GetTableMetadataLocation
                - s3tables:UpdateTableMetadataLocation
                - s3tables:GetTableData
                - s3tables:PutTableData
              Resource: !Split
                - ","
                - !Sub
                  - ${TableBucketArns},${Tables}/table/*
                  - Tables: !Join ["/table/*,", !Split [",", !Ref TableBucketArns]]
            - !Ref AWS::NoValue
          - Sid: CatalogSecrets
            Effect: Allow
            Action: ssm:GetParameter
            Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/lakegate/${AWS::StackName}/secrets/*
          - Sid: Rulesets
            Effect: Allow
            Action: glue:GetDataQualityRuleset
            Resource: !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:dataQualityRuleset/*
          - Sid: Events
            Effect: Allow
            Action: events:PutEvents
            Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${EventBus}
          # An encrypted catalog asks for `kms:Encrypt`.
          - !If
            - HasKey
            - {Sid: Key, Effect: Allow, Action: ["kms:Decrypt", "kms:Encrypt", "kms:GenerateDataKey"], Resource: !Ref KmsKeyArn}
            - !Ref AWS::NoValue

  ReadOnlySource:
    Type: AWS::IAM::ManagedPolicy
    Condition: Gate
    Properties:
      Description: Keeps the guard and the audit function from changing the source
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Whatever the parameters and the config say, the gate cannot write where it would trigger itself.
          - Sid: NeverWriteToTheSource
            Effect: Deny
            Action: [s3:PutObject, s3:DeleteObject]
            Resource:
              - !Sub
                - arn:${AWS::Partition}:s3:::${Source}/${Prefix}*
                - Source: !If [SourceInLakeBucket, !If [NewBucket, !Ref Bucket, !Ref LakeBucket], !Ref SourceBucket]
                  Prefix: !If [SourceIsLanding, !Sub "${LakePrefix}landing/", !Ref SourcePrefix]

  GuardRole:
    Type: AWS::IAM::Role
    Condition: Gate
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns: !If
        - HasGuardPolicy
        - [!Ref GatePolicy, !Ref ReadOnlySource, !Ref GuardPolicyArn]
        - [!Ref GatePolicy, !Ref ReadOnlySource]
      Policies:
        - PolicyName: guard
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: Queue
                Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
                Resource: !GetAtt GateQueue.Arn
              - Sid: Logs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt GuardLogs.Arn

  # ---------------------------------------------------------------- The gate's state machines

  GateMachine:
    Type: AWS::Serverless::StateMachine
    Condition: Gate
    Properties:
      DefinitionUri: infra/gate.asl.json
      DefinitionSubstitutions:
        Partition: !Ref AWS::Partition
        Guard: !GetAtt Guard.Arn
        Topic: !Ref Alerts
      Role: !GetAtt GateMachineRole.Arn

  GateMachineRole:
    Type: AWS::IAM::Role
    Condition: Gate
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: states.amazonaws.com}, Action: "sts:AssumeRole"}]
      Policies:
        - PolicyName: gate
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Sid: Guard, Effect: Allow, Action: "lambda:InvokeFunction", Resource: !GetAtt Guard.Arn}
              - {Sid: Alerts, Effect: Allow, Action: "sns:Publish", Resource: !Ref Alerts}
              - !If
                - HasKey
                - {Sid: Key, Effect: Allow, Action: ["kms:Decrypt", "kms:GenerateDataKey"], Resource: !Ref KmsKeyArn}
                - !Ref AWS::NoValue

  BackfillMachine:
    Type: AWS::Serverless::StateMachine
    Condition: Gate
    Properties:
      # Named, so that its role can refer to it without a cycle.
      Name: !Sub ${AWS::StackName}-backfill
      DefinitionUri: infra/backfill.asl.json
      DefinitionSubstitutions:
        Partition: !Ref AWS::Partition
        Guard: !GetAtt Guard.Arn
        Queue: !Ref GateQueue
        Topic: !Ref Alerts
        Concurrency: !Ref GuardConcurrency
        ReportBucket: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
        ReportPrefix: !Sub ${LakePrefix}_lakegate/backfills
      Role: !GetAtt BackfillMachineRole.Arn

  BackfillMachineRole:
    Type: AWS::IAM::Role
    Condition: Gate
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: states.amazonaws.com}, Action: "sts:AssumeRole"}]
      Policies:
        - PolicyName: backfill
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Sid: Guard, Effect: Allow, Action: "lambda:InvokeFunction", Resource: !GetAtt Guard.Arn}
              - {Sid: Queue, Effect: Allow, Action: "sqs:SendMessage", Resource: !GetAtt GateQueue.Arn}
              - {Sid: Alerts, Effect: Allow, Action: "sns:Publish", Resource: !Ref Alerts}
              - Sid: List
                Effect: Allow
                Action: s3:ListBucket
                Resource: !Sub
                  - arn:${AWS::Partition}:s3:::${Source}
                  - Source: !If [SourceInLakeBucket, !If [NewBucket, !Ref Bucket, !Ref LakeBucket], !Ref SourceBucket]
              - Sid: Report
                Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:ListMultipartUploadParts, s3:AbortMultipartUpload]
                Resource:
                  - !Sub
                    - arn:${AWS::Partition}:s3:::${Lake}/${LakePrefix}_lakegate/backfills/*
                    - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
              - Sid: StartChildren
                Effect: Allow
                Action: states:StartExecution
                Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-backfill
              - Sid: FollowChildren
                Effect: Allow
                Action: [states:DescribeExecution, states:StopExecution, states:RedriveExecution]
                Resource:
                  - !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:execution:${AWS::StackName}-backfill:*
                  - !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:execution:${AWS::StackName}-backfill/*
              - !If
                - HasKey
                - {Sid: Key, Effect: Allow, Action: ["kms:Decrypt", "kms:GenerateDataKey"], Resource: !Ref KmsKeyArn}
                - !Ref AWS::NoValue

  # ---------------------------------------------------------------- Streams: Kinesis, MSK or Firehose → stream

  Stream:
    Type: AWS::Serverless::Function
    Condition: Streams
    Properties:
      Description: Gates the records of Kinesis, Kafka and Firehose
      CodeUri: target/lambda/stream/bootstrap.zip
      Role: !GetAtt StreamRole.Arn
      # Firehose waits no longer.
      Timeout: 300
      MemorySize: 1769
      LoggingConfig: {LogGroup: !Ref StreamLogs}
      Environment:
        Variables:
          LAKEGATE_CONFIG: !Sub
            - s3://${Lake}/${LakePrefix}config/lakegate.toml
            - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
          LAKEGATE_EVENT_BUS: !Ref EventBus
          LAKEGATE_SECRETS: !Sub /lakegate/${AWS::StackName}/secrets/
          OPENLINEAGE_API_KEY: !Ref OpenLineageApiKey

  # Neither trigger limits its retries: a batch that was given up would be lost.
  KinesisTrigger:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasKinesis
    Properties:
      EventSourceArn: !Ref KinesisStreamArn
      FunctionName: !Ref Stream
      StartingPosition: TRIM_HORIZON
      BatchSize: 10000
      MaximumBatchingWindowInSeconds: !Ref StreamBatchSeconds
      ParallelizationFactor: 1

  KafkaTrigger:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasKafka
    Properties:
      EventSourceArn: !Ref KafkaClusterArn
      FunctionName: !Ref Stream
      Topics: [!Ref KafkaTopic]
      StartingPosition: TRIM_HORIZON
      BatchSize: 10000
      MaximumBatchingWindowInSeconds: !Ref StreamBatchSeconds

  StreamLogs:
    Type: AWS::Logs::LogGroup
    Condition: Streams
    Properties:
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  StreamRole:
    Type: AWS::IAM::Role
    Condition: Streams
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns: !If [HasGuardPolicy, [!Ref GatePolicy, !Ref GuardPolicyArn], [!Ref GatePolicy]]
      Policies:
        - PolicyName: stream
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: LandBatches
                Effect: Allow
                Action: s3:PutObject
                Resource:
                  - !Sub
                    - arn:${AWS::Partition}:s3:::${Source}/${Prefix}*kinesis-*.jsonl.gz
                    - Source: !If [SourceInLakeBucket, !If [NewBucket, !Ref Bucket, !Ref LakeBucket], !Ref SourceBucket]
                      Prefix: !If [SourceIsLanding, !Sub "${LakePrefix}landing/", !Ref SourcePrefix]
                  - !Sub
                    - arn:${AWS::Partition}:s3:::${Source}/${Prefix}*kafka-*.jsonl.gz
                    - Source: !If [SourceInLakeBucket, !If [NewBucket, !Ref Bucket, !Ref LakeBucket], !Ref SourceBucket]
                      Prefix: !If [SourceIsLanding, !Sub "${LakePrefix}landing/", !Ref SourcePrefix]
              - Sid: NeverDeleteFromTheSource
                Effect: Deny
                Action: s3:DeleteObject
                Resource:
                  - !Sub
                    - arn:${AWS::Partition}:s3:::${Source}/${Prefix}*
                    - Source: !If [SourceInLakeBucket, !If [NewBucket, !Ref Bucket, !Ref LakeBucket], !Ref SourceBucket]
                      Prefix: !If [SourceIsLanding, !Sub "${LakePrefix}landing/", !Ref SourcePrefix]
              - Sid: Logs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt StreamLogs.Arn
              - !If
                - HasKinesis
                - Sid: Kinesis
                  Effect: Allow
                  Action:
                    - kinesis:DescribeStream
                    - kinesis:DescribeStreamSummary
                    - kinesis:GetRecords
                    - kinesis:GetShardIterator
                    - kinesis:ListShards
                  Resource: !Ref KinesisStreamArn
                - !Ref AWS::NoValue
              - !If
                - HasKafka
                - Sid: Kafka
                  Effect: Allow
                  Action:
                    - kafka:DescribeCluster
                    - kafka:DescribeClusterV2
                    - kafka:GetBootstrapBrokers
                    - kafka-cluster:Connect
                    - kafka-cluster:DescribeClusterDynamicConfiguration
                    - kafka-cluster:DescribeGroup
                    - kafka-cluster:AlterGroup
                    - kafka-cluster:DescribeTopic
                    - kafka-cluster:ReadData
                  Resource:
                    - !Ref KafkaClusterArn
                    - !Sub
                      - ${Topics}/${KafkaTopic}
                      - Topics: !Join [":topic/", !Split [":cluster/", !Ref KafkaClusterArn]]
                    - !Sub
                      - ${Groups}/*
                      - Groups: !Join [":group/", !Split [":cluster/", !Ref KafkaClusterArn]]
                - !Ref AWS::NoValue
              # Lambda's poller joins the cluster's network under this role, and demands these on every resource.
              - !If
                - HasKafka
                - Sid: Network
                  Effect: Allow
                  Action:
                    - ec2:CreateNetworkInterface
                    - ec2:DeleteNetworkInterface
                    - ec2:DescribeNetworkInterfaces
                    - ec2:DescribeSecurityGroups
                    - ec2:DescribeSubnets
                    - ec2:DescribeVpcs
                  Resource: "*"
                - !Ref AWS::NoValue

  KinesisLagAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Streams
    Properties:
      AlarmDescription: >-
        A shard is over 15 minutes behind, and its records are lost when they expire. The stream function's log has the cause.
      Namespace: AWS/Lambda
      MetricName: IteratorAge
      Dimensions: [{Name: FunctionName, Value: !Ref Stream}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 900000
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  KafkaLagAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Streams
    Properties:
      AlarmDescription: >-
        A topic has been ten batches behind for 15 minutes. Look for errors in the stream function's log.
      Namespace: AWS/Lambda
      MetricName: OffsetLag
      Dimensions: [{Name: FunctionName, Value: !Ref Stream}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 100000
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  StreamErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Streams
    Properties:
      AlarmDescription: >-
        The stream function keeps failing, so shards wait and Firehose diverts its records. Its log has the cause.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref Stream}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  DivertedAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Streams
    Properties:
      AlarmDescription: >-
        Firehose has put records below processing-failed/. The stream function's log has the cause; gate those files afterwards.
      Namespace: lakegate
      MetricName: RecordsDiverted
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  # ---------------------------------------------------------------- Audits and hourly work

  Audit:
    Type: AWS::Serverless::Function
    Condition: Gate
    Properties:
      Description: Runs the audits and upserts that are due, rolls results up, takes the hourly snapshot, and maintains Iceberg tables
      CodeUri: target/lambda/audit/bootstrap.zip
      Role: !GetAtt AuditRole.Arn
      Timeout: 900
      MemorySize: 1769
      EphemeralStorage: {Size: !Ref GuardStorage}
      LoggingConfig: {LogGroup: !Ref AuditLogs}
      Environment:
        Variables:
          LAKEGATE_CONFIG: !Sub
            - s3://${Lake}/${LakePrefix}config/lakegate.toml
            - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
          LAKEGATE_EVENT_BUS: !Ref EventBus
          LAKEGATE_SECRETS: !Sub /lakegate/${AWS::StackName}/secrets/
          OPENLINEAGE_API_KEY: !Ref OpenLineageApiKey
          LAKEGATE_ATHENA_WORKGROUP: !Ref AthenaWorkGroup
          TRINO_PASSWORD: !Ref TrinoPassword
      # The next quarter of an hour is the retry.
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 900}
      Events:
        Hourly:
          Type: Schedule
          Properties:
            Schedule: cron(0 * * * ? *)
        # One timeout apart, so that a long audit is not begun again while it runs.
        Quarters:
          Type: Schedule
          Properties:
            Schedule: cron(15,30,45 * * * ? *)
            Input: '{"upkeep": false}'

  AuditLogs:
    Type: AWS::Logs::LogGroup
    Condition: Gate
    Properties:
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  AuditRole:
    Type: AWS::IAM::Role
    Condition: Gate
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns: !If
        - HasAuditPolicy
        - [!Ref GatePolicy, !Ref ReadOnlySource, !Ref AuditPolicyArn]
        - [!Ref GatePolicy, !Ref ReadOnlySource]
      Policies:
        - PolicyName: audit
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: Logs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt AuditLogs.Arn
              - !If
                - HasAthena
                - Sid: Athena
                  Effect: Allow
                  Action: [athena:StartQueryExecution, athena:GetQueryExecution, athena:GetQueryResults, athena:StopQueryExecution]
                  Resource: !Sub arn:${AWS::Partition}:athena:${AWS::Region}:${AWS::AccountId}:workgroup/${AthenaWorkGroup}
                - !Ref AWS::NoValue
              # It takes no resource. Lake Formation's own grants decide what it gives.
              - !If
                - HasAthena
                - {Sid: LakeFormation, Effect: Allow, Action: "lakeformation:GetDataAccess", Resource: "*"}
                - !Ref AWS::NoValue
              - !If
                - HasAthena
                - Sid: AthenaFiles
                  Effect: Allow
                  Action:
                    - s3:GetBucketLocation
                    - s3:GetObject
                    - s3:PutObject
                    - s3:DeleteObject
                    - s3:AbortMultipartUpload
                    - s3:ListMultipartUploadParts
                    - s3:ListBucketMultipartUploads
                  Resource:
                    - !If [NewBucket, !GetAtt Bucket.Arn, !Sub "arn:${AWS::Partition}:s3:::${LakeBucket}"]
                    - !Sub
                      - arn:${AWS::Partition}:s3:::${Lake}/${LakePrefix}_lakegate/athena/*
                      - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
                    - !Sub
                      - arn:${AWS::Partition}:s3:::${Lake}/${LakePrefix}iceberg/*
                      - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
                - !Ref AWS::NoValue
              - !If
                - HasAthena
                - Sid: AthenaCatalog
                  Effect: Allow
                  Action: [glue:GetDatabase, glue:GetDatabases, glue:GetTables, glue:GetPartition, glue:BatchGetPartition]
                  Resource:
                    - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog
                    - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/${GlueDatabase}
                    - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/${GlueDatabase}/*
                - !Ref AWS::NoValue

  AuditAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Gate
    Properties:
      AlarmDescription: The audit function has failed for two hours, so audits and snapshots may be missing. Its log has the cause.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref Audit}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  # ---------------------------------------------------------------- Crawler windows

  CrawlerWindow:
    Type: AWS::Serverless::Function
    Condition: Windows
    Properties:
      Description: Keeps the rolling exclude patterns of Glue crawlers
      CodeUri: target/lambda/crawler-window/bootstrap.zip
      Role: !GetAtt CrawlerWindowRole.Arn
      Timeout: 900
      MemorySize: 1024
      LoggingConfig: {LogGroup: !Ref CrawlerWindowLogs}
      Environment:
        Variables:
          LAKEGATE_CONFIG: !Sub
            - s3://${Lake}/${LakePrefix}config/lakegate.toml
            - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
          LAKEGATE_EVENT_BUS: !Ref EventBus
          LAKEGATE_CRAWLER: !If [HasCrawlerLayout, !Ref CrawlerNames, ""]
          LAKEGATE_LAYOUT: !Ref CrawlerLayout
          LAKEGATE_KEEP: !Ref CrawlerKeep
          LAKEGATE_SINCE: !Ref CrawlerSince
          LAKEGATE_TIMEZONE: !Ref CrawlerTimezone
          LAKEGATE_PATH: !Ref CrawlerPath
      Events:
        Schedule:
          Type: Schedule
          Properties:
            Schedule: !Ref CrawlerSchedule
        CrawlEnded:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.glue]
              detail-type: [Glue Crawler State Change]
              detail:
                state: [{anything-but: Started}]
                crawlerName: [{wildcard: !Ref CrawlerNames}]

  CrawledObjectLanded:
    Type: AWS::Events::Rule
    Condition: LateDataEvents
    Properties:
      Description: Queues each new object of the crawled folders, in case it is late
      EventPattern:
        source: [aws.s3]
        detail-type: [Object Created]
        detail:
          bucket:
            name:
              - !If [HasCrawlerBucket, !Ref CrawlerBucket, !If [NewBucket, !Ref Bucket, !Ref LakeBucket]]
          object:
            key: !If
              - HasCrawlerPrefix
              - - prefix: !Ref CrawlerPrefix
                - prefix: !Join ["%3D", !Split ["=", !Join ["+", !Split [" ", !Ref CrawlerPrefix]]]]
              # An alert about a crawler writes there, and must not set off the next.
              - [{anything-but: {prefix: !Sub "${LakePrefix}_lakegate/"}}]
      Targets: [{Id: queue, Arn: !GetAtt LateDataQueue.Arn, DeadLetterConfig: {Arn: !GetAtt LateDataDeadLetters.Arn}}]

  LateDataQueue:
    Type: AWS::SQS::Queue
    Condition: LateDataEvents
    Properties:
      # A message comes again for 30 hours: a running crawl, which may take 24, has to end first.
      VisibilityTimeout: 5405
      RedrivePolicy: {deadLetterTargetArn: !GetAtt LateDataDeadLetters.Arn, maxReceiveCount: 20}
      MessageRetentionPeriod: 1209600
      KmsMasterKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      SqsManagedSseEnabled: !If [HasKey, !Ref AWS::NoValue, true]

  LateDataDeadLetters:
    Type: AWS::SQS::Queue
    Condition: LateDataEvents
    Properties:
      MessageRetentionPeriod: 1209600
      KmsMasterKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      SqsManagedSseEnabled: !If [HasKey, !Ref AWS::NoValue, true]

  LateDataQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: LateDataEvents
    Properties:
      Queues: [!Ref LateDataQueue, !Ref LateDataDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: Rule
            Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: "*"
            Condition: {ArnEquals: {aws:SourceArn: !GetAtt CrawledObjectLanded.Arn}}
          - Sid: TlsOnly
            Effect: Deny
            Principal: "*"
            Action: sqs:*
            Resource: "*"
            Condition: {Bool: {aws:SecureTransport: "false"}}

  LateDataTrigger:
    Type: AWS::Lambda::EventSourceMapping
    Condition: LateDataEvents
    Properties:
      EventSourceArn: !GetAtt LateDataQueue.Arn
      FunctionName: !Ref CrawlerWindow
      # A batch costs one call to Glue for each crawler, however large it is.
      BatchSize: 1000
      MaximumBatchingWindowInSeconds: 5
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: 2}

  CrawlerWindowLogs:
    Type: AWS::Logs::LogGroup
    Condition: Windows
    Properties:
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  CrawlerWindowRole:
    Type: AWS::IAM::Role
    Condition: Windows
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns: !If [HasCrawlerPolicy, [!Ref CrawlerPolicyArn], !Ref AWS::NoValue]
      Policies:
        - PolicyName: crawler-window
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: Crawlers
                Effect: Allow
                Action: [glue:GetCrawler, glue:UpdateCrawler, glue:ListCrawls]
                Resource: !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:crawler/${CrawlerNames}
              - Sid: Tables
                Effect: Allow
                Action: [glue:GetTables, glue:GetTable, glue:UpdateTable]
                Resource:
                  - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog
                  - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/${CrawlerDatabase}
                  - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/${CrawlerDatabase}/*
              # It sees the names of crawled objects, and never their content.
              - Sid: List
                Effect: Allow
                Action: s3:ListBucket
                Resource:
                  - !If [NewBucket, !GetAtt Bucket.Arn, !Sub "arn:${AWS::Partition}:s3:::${LakeBucket}"]
                  - !If [HasCrawlerBucket, !Sub "arn:${AWS::Partition}:s3:::${CrawlerBucket}", !Ref AWS::NoValue]
              - Sid: Config
                Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub
                    - arn:${AWS::Partition}:s3:::${Lake}/${LakePrefix}config/*
                    - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
              - Sid: Events
                Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${EventBus}
              - Sid: Logs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt CrawlerWindowLogs.Arn
              - !If
                - LateDataEvents
                - Sid: Queue
                  Effect: Allow
                  Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                  Resource: !GetAtt LateDataQueue.Arn
                - !Ref AWS::NoValue
              - !If
                - HasKey
                - {Sid: Key, Effect: Allow, Action: ["kms:Decrypt", "kms:Encrypt", "kms:GenerateDataKey"], Resource: !Ref KmsKeyArn}
                - !Ref AWS::NoValue

  CrawlerWindowAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Windows
    Properties:
      AlarmDescription: A crawler's window could not be kept. The crawler-window function's log has the cause.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref CrawlerWindow}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      # Lambda tries each event three times.
      Threshold: 2
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  LateDataDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: LateDataEvents
    Properties:
      AlarmDescription: >-
        New objects could not be checked against a crawler's window, so late ones may stay hidden. Find the cause in
        the crawler-window function's log, fix it, and redrive the dead-letter queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt LateDataDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  # ---------------------------------------------------------------- Lineage: a URL or MSK → lineage

  Lineage:
    Type: AWS::Serverless::Function
    Condition: TakesLineage
    Properties:
      Description: Takes OpenLineage events
      CodeUri: target/lambda/lineage/bootstrap.zip
      Role: !GetAtt LineageRole.Arn
      Timeout: 60
      MemorySize: 1024
      LoggingConfig: {LogGroup: !Ref LineageLogs}
      Environment:
        Variables:
          LAKEGATE_CONFIG: !Sub
            - s3://${Lake}/${LakePrefix}config/lakegate.toml
            - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
          LAKEGATE_LINEAGE_KEY: !Ref LineageKey

  LineageFunctionUrl:
    Type: AWS::Lambda::Url
    Condition: HasLineageKey
    Properties:
      TargetFunctionArn: !GetAtt Lineage.Arn
      # The standard listeners cannot sign requests, so the function checks the key itself.
      AuthType: NONE

  LineageUrlPermission:
    Type: AWS::Lambda::Permission
    Condition: HasLineageKey
    Properties:
      FunctionName: !Ref Lineage
      Principal: "*"
      Action: lambda:InvokeFunctionUrl
      FunctionUrlAuthType: NONE

  LineageInvokePermission:
    Type: AWS::Lambda::Permission
    Condition: HasLineageKey
    Properties:
      FunctionName: !Ref Lineage
      Principal: "*"
      Action: lambda:InvokeFunction
      # Only through the URL: a direct call could pose as Kafka, which shows no key.
      InvokedViaFunctionUrl: true

  LineageTrigger:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasLineageCluster
    Properties:
      EventSourceArn: !Ref LineageClusterArn
      FunctionName: !Ref Lineage
      Topics: [!Ref LineageTopic]
      StartingPosition: TRIM_HORIZON
      # A batch costs one write, however large it is.
      BatchSize: 1000
      MaximumBatchingWindowInSeconds: 5

  LineageAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: TakesLineage
    Properties:
      AlarmDescription: The lineage function keeps failing, so events from Kafka pile up. Its log has the cause.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref Lineage}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  LineageLogs:
    Type: AWS::Logs::LogGroup
    Condition: TakesLineage
    Properties:
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  LineageRole:
    Type: AWS::IAM::Role
    Condition: TakesLineage
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      Policies:
        - PolicyName: lineage
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: List
                Effect: Allow
                Action: s3:ListBucket
                Resource:
                  - !If [NewBucket, !GetAtt Bucket.Arn, !Sub "arn:${AWS::Partition}:s3:::${LakeBucket}"]
              - Sid: Config
                Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub
                    - arn:${AWS::Partition}:s3:::${Lake}/${LakePrefix}config/*
                    - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
              - Sid: State
                Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
                Resource:
                  - !Sub
                    - arn:${AWS::Partition}:s3:::${Lake}/${LakePrefix}_lakegate/lineage/*
                    - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
              - Sid: Logs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt LineageLogs.Arn
              - !If
                - HasKey
                - {Sid: Key, Effect: Allow, Action: ["kms:Decrypt", "kms:GenerateDataKey"], Resource: !Ref KmsKeyArn}
                - !Ref AWS::NoValue
              - !If
                - HasLineageCluster
                - Sid: Kafka
                  Effect: Allow
                  Action:
                    - kafka:DescribeCluster
                    - kafka:DescribeClusterV2
                    - kafka:GetBootstrapBrokers
                    - kafka-cluster:Connect
                    - kafka-cluster:DescribeClusterDynamicConfiguration
                    - kafka-cluster:DescribeGroup
                    - kafka-cluster:AlterGroup
                    - kafka-cluster:DescribeTopic
                    - kafka-cluster:ReadData
                  Resource:
                    - !Ref LineageClusterArn
                    - !Sub
                      - ${Topics}/${LineageTopic}
                      - Topics: !Join [":topic/", !Split [":cluster/", !Ref LineageClusterArn]]
                    - !Sub
                      - ${Groups}/*
                      - Groups: !Join [":group/", !Split [":cluster/", !Ref LineageClusterArn]]
                - !Ref AWS::NoValue
              # Lambda's poller joins the cluster's network under this role, and demands these on every resource.
              - !If
                - HasLineageCluster
                - Sid: Network
                  Effect: Allow
                  Action:
                    - ec2:CreateNetworkInterface
                    - ec2:DeleteNetworkInterface
                    - ec2:DescribeNetworkInterfaces
                    - ec2:DescribeSecurityGroups
                    - ec2:DescribeSubnets
                    - ec2:DescribeVpcs
                  Resource: "*"
                - !Ref AWS::NoValue

  # ---------------------------------------------------------------- Alerts: EventBridge → SQS → notify → SNS

  Alerts:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: lakegate
      # Alarms cannot publish to a topic under alias/aws/sns, so that key is no fallback.
      KmsMasterKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  AlertsPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref Alerts]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: Alarms
            Effect: Allow
            Principal: {Service: cloudwatch.amazonaws.com}
            Action: sns:Publish
            Resource: !Ref Alerts
            Condition: {StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}}
          - Sid: TlsOnly
            Effect: Deny
            Principal: "*"
            Action: sns:Publish
            Resource: !Ref Alerts
            Condition: {Bool: {aws:SecureTransport: "false", aws:PrincipalIsAWSService: "false"}}

  AlertsByEmail:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties:
      TopicArn: !Ref Alerts
      Protocol: email
      Endpoint: !Ref AlertEmail

  ResultFailed:
    Type: AWS::Events::Rule
    Properties:
      Description: Queues lakegate's failed results for an alert
      EventBusName: !Ref EventBus
      EventPattern:
        source: [lakegate.dataquality]
        detail-type: [Data Quality Evaluation Results Available]
        detail: {state: [FAILED]}
      Targets: [{Id: queue, Arn: !GetAtt AlertQueue.Arn, DeadLetterConfig: {Arn: !GetAtt AlertDeadLetters.Arn}}]

  AttentionNeeded:
    Type: AWS::Events::Rule
    Properties:
      Description: Queues lakegate's other calls for attention for an alert
      EventBusName: !Ref EventBus
      EventPattern:
        source: [lakegate.operations]
        detail-type: [Attention Needed]
      Targets: [{Id: queue, Arn: !GetAtt AlertQueue.Arn, DeadLetterConfig: {Arn: !GetAtt AlertDeadLetters.Arn}}]

  GlueResultFailed:
    Type: AWS::Events::Rule
    Condition: GlueAlerts
    Properties:
      Description: Queues Glue Data Quality's failed results for an alert
      EventPattern:
        source: [aws.glue-dataquality]
        detail-type: [Data Quality Evaluation Results Available]
        detail: {state: [FAILED]}
      Targets: [{Id: queue, Arn: !GetAtt AlertQueue.Arn, DeadLetterConfig: {Arn: !GetAtt AlertDeadLetters.Arn}}]

  DataBrewResultFailed:
    Type: AWS::Events::Rule
    Condition: GlueAlerts
    Properties:
      Description: Queues DataBrew's failed validations for an alert
      EventPattern:
        source: [aws.databrew]
        detail-type: [DataBrew Ruleset Validation Result]
        detail: {validationState: [{anything-but: SUCCEEDED}]}
      Targets: [{Id: queue, Arn: !GetAtt AlertQueue.Arn, DeadLetterConfig: {Arn: !GetAtt AlertDeadLetters.Arn}}]

  AlertQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 360
      RedrivePolicy: {deadLetterTargetArn: !GetAtt AlertDeadLetters.Arn, maxReceiveCount: 6}
      MessageRetentionPeriod: 1209600
      KmsMasterKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      SqsManagedSseEnabled: !If [HasKey, !Ref AWS::NoValue, true]

  AlertDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
      KmsMasterKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      SqsManagedSseEnabled: !If [HasKey, !Ref AWS::NoValue, true]

  AlertQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref AlertQueue, !Ref AlertDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: Rules
            Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: "*"
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt ResultFailed.Arn
                  - !GetAtt AttentionNeeded.Arn
                  - !If [GlueAlerts, !GetAtt GlueResultFailed.Arn, !Ref AWS::NoValue]
                  - !If [GlueAlerts, !GetAtt DataBrewResultFailed.Arn, !Ref AWS::NoValue]
          - Sid: TlsOnly
            Effect: Deny
            Principal: "*"
            Action: sqs:*
            Resource: "*"
            Condition: {Bool: {aws:SecureTransport: "false"}}

  Notify:
    Type: AWS::Serverless::Function
    Properties:
      Description: Turns failed results into alerts and digests
      CodeUri: target/lambda/notify/bootstrap.zip
      Role: !GetAtt NotifyRole.Arn
      Timeout: 60
      MemorySize: 256
      LoggingConfig: {LogGroup: !Ref NotifyLogs}
      Environment:
        Variables:
          LAKEGATE_TOPIC: !Ref Alerts
          LAKEGATE_WEBHOOKS: !Sub /lakegate/${AWS::StackName}/webhooks/
          LAKEGATE_DIGEST_SECONDS: !Ref DigestSeconds
          LAKEGATE_ALERT_STATE: !Sub
            - s3://${Lake}/${LakePrefix}_lakegate/alerts/
            - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt AlertQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}
        Digests:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)
            Input: '{"flush": true}'

  NotifyLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  NotifyRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      Policies:
        - PolicyName: notify
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: Webhooks
                Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/lakegate/${AWS::StackName}/webhooks/*
              - {Sid: Alerts, Effect: Allow, Action: "sns:Publish", Resource: !Ref Alerts}
              - Sid: List
                Effect: Allow
                Action: s3:ListBucket
                Resource:
                  - !If [NewBucket, !GetAtt Bucket.Arn, !Sub "arn:${AWS::Partition}:s3:::${LakeBucket}"]
              - Sid: State
                Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
                Resource:
                  - !Sub
                    - arn:${AWS::Partition}:s3:::${Lake}/${LakePrefix}_lakegate/alerts/*
                    - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
              - Sid: Queue
                Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt AlertQueue.Arn
              - Sid: Logs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt NotifyLogs.Arn
              - !If
                - HasKey
                - {Sid: Key, Effect: Allow, Action: ["kms:Decrypt", "kms:GenerateDataKey"], Resource: !Ref KmsKeyArn}
                - !Ref AWS::NoValue

  # ---------------------------------------------------------------- Alarms and the dashboard

  FailedRulesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Gate
    Properties:
      AlarmDescription: Data failed its rules. The alerts and the dashboard name the datasets.
      Namespace: lakegate
      MetricName: RulesFailed
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  GateDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Gate
    Properties:
      AlarmDescription: >-
        Objects could not be gated, and wait in the source. Find the cause in the guard's log, fix it, and redrive
        the dead-letter queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt GateDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  GateBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Gate
    Properties:
      AlarmDescription: >-
        An object has waited for the gate for over an hour. Look for errors in the guard's log, or raise
        GuardConcurrency.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt GateQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 3600
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  AlertDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Failures could not be reported. Find the cause in the notify function's log, fix it, and redrive the
        dead-letter queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt AlertDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  DigestsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The notify function keeps failing, so digests are late. Its log has the cause.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref Notify}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: Gate
    Properties:
      # Dashboard names are shared by all regions.
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 2, "properties": {"title": "Alarms", "alarms": [
            "${FailedRulesAlarm.Arn}", "${GateDeadLettersAlarm.Arn}", "${GateBacklogAlarm.Arn}",
            "${AlertDeadLettersAlarm.Arn}", "${DigestsAlarm.Arn}", "${AuditAlarm.Arn}"]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Records by outcome", "region": "${AWS::Region}", "stat": "Sum", "stacked": true, "metrics": [
              ["lakegate", "RowsCurated"], ["lakegate", "RowsQuarantined"], ["lakegate", "RowsDropped"], ["lakegate", "RowsHeld"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Rules and held objects", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["lakegate", "RulesPassed"], ["lakegate", "RulesFailed"], ["lakegate", "ObjectsHeld"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Failed rules by dataset", "region": "${AWS::Region}", "metrics": [
              [{"id": "failed", "expression": "SEARCH('{lakegate,Dataset} MetricName=\"RulesFailed\"', 'Sum', 300)"}]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Quarantined records by dataset", "region": "${AWS::Region}", "metrics": [
              [{"id": "quarantined", "expression": "SEARCH('{lakegate,Dataset} MetricName=\"RowsQuarantined\"', 'Sum', 300)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Time for one object", "region": "${AWS::Region}", "metrics": [
              ["lakegate", "Duration", {"stat": "p50"}], ["lakegate", "Duration", {"stat": "p99"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Objects waiting", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${GateQueue.QueueName}", {"label": "queued"}],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${GateDeadLetters.QueueName}", {"label": "dead letters"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Guard function", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["AWS/Lambda", "Invocations", "FunctionName", "${Guard}"], ["AWS/Lambda", "Errors", "FunctionName", "${Guard}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${Guard}"]]}}
        ]}

Outputs:
  Lake:
    Description: The value of `lake` in lakegate.toml
    Value: !Sub
      - s3://${Lake}/${LakePrefix}
      - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
  Config:
    Description: Where to `lakegate publish` the config
    Value: !Sub
      - s3://${Lake}/${LakePrefix}config/lakegate.toml
      - Lake: !If [NewBucket, !Ref Bucket, !Ref LakeBucket]
  AlertTopic:
    Description: The topic of alerts and alarms
    Value: !Ref Alerts
  Webhooks:
    Description: The path in Parameter Store for each owner's Slack or Teams URL
    Value: !Sub /lakegate/${AWS::StackName}/webhooks/
  AlertQueue:
    Description: Failures that wait to be reported
    Value: !GetAtt AlertQueue.Arn
  AlertDeadLetterQueue:
    Description: Failures that could not be reported
    Value: !GetAtt AlertDeadLetters.Arn
  NotifyFunction:
    Description: The function that sends alerts
    Value: !Ref Notify
  CrawlerWindowFunction:
    Condition: Windows
    Description: The function that keeps crawlers' windows
    Value: !Ref CrawlerWindow
  CrawlerWindowRole:
    Condition: Windows
    Description: That function's role, for key policies and Lake Formation grants
    Value: !GetAtt CrawlerWindowRole.Arn
  LateDataQueue:
    Condition: LateDataEvents
    Description: New objects that wait to be checked against the crawlers' windows
    Value: !GetAtt LateDataQueue.Arn
  LateDataDeadLetterQueue:
    Condition: LateDataEvents
    Description: New objects that could not be checked
    Value: !GetAtt LateDataDeadLetters.Arn
  LineageFunction:
    Condition: TakesLineage
    Description: The function that takes OpenLineage events
    Value: !Ref Lineage
  LineageUrl:
    Condition: HasLineageKey
    Description: The value of OPENLINEAGE_URL for senders
    Value: !GetAtt LineageFunctionUrl.FunctionUrl
  AuditFunction:
    Condition: Gate
    Description: The function that runs audits and does the hourly work
    Value: !Ref Audit
  AuditRole:
    Condition: Gate
    Description: That function's role, for bucket policies, key policies and Lake Formation grants
    Value: !GetAtt AuditRole.Arn
  Secrets:
    Condition: Gate
    Description: The path in Parameter Store for the secrets of Iceberg REST catalogs
    Value: !Sub /lakegate/${AWS::StackName}/secrets/
  GuardFunction:
    Condition: Gate
    Description: The function that gates objects
    Value: !Ref Guard
  GuardRole:
    Condition: Gate
    Description: The guard's role, for bucket policies, key policies and Lake Formation grants
    Value: !GetAtt GuardRole.Arn
  StreamFunction:
    Condition: Streams
    Description: The ARN of the function that gates streams, for Firehose and for triggers of your own
    Value: !GetAtt Stream.Arn
  StreamRole:
    Condition: Streams
    Description: That function's role, which needs permission to read any further stream
    Value: !GetAtt StreamRole.Arn
  GateQueue:
    Condition: Gate
    Description: Objects that wait for the gate
    Value: !GetAtt GateQueue.Arn
  GateDeadLetterQueue:
    Condition: Gate
    Description: Objects that could not be gated
    Value: !GetAtt GateDeadLetters.Arn
  GateStateMachine:
    Condition: Gate
    Description: Gates one object, and fails unless it is loaded
    Value: !Ref GateMachine
  BackfillStateMachine:
    Condition: Gate
    Description: Gates every object below a prefix
    Value: !Ref BackfillMachine

package kafka

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hearthbus/interop/harness"
)

func (b *broker) tryCreate(name string, partitions int32, configs map[string]*string) error {
	_, err := b.admin.CreateTopic(b.ctx(), partitions, 1, configs, name)
	return err
}

// metadataError sends Metadata itself, because kadm may answer from its cache.
func (b *broker) metadataError(name string) error {
	b.t.Helper()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	response, err := request.RequestWith(b.ctx(), b.client)
	require.NoError(b.t, err)
	return kerr.ErrorForCode(response.Topics[0].ErrorCode)
}

func (b *broker) configs() map[string]string {
	b.t.Helper()
	described, err := b.admin.DescribeTopicConfigs(b.ctx(), b.topic)
	require.NoError(b.t, err)
	require.NoError(b.t, described[0].Err)
	all := map[string]string{}
	for _, config := range described[0].Configs {
		all[config.Key] = config.MaybeValue()
	}
	return all
}

func TestANewTopicIsListedWithItsPartitions(t *testing.T) {
	b := startWithTopic(t, 3)
	topics, err := b.admin.ListTopics(b.ctx())
	require.NoError(t, err)
	require.ElementsMatch(t, []int32{0, 1, 2}, topics[b.topic].Partitions.Numbers())
}

func TestATopicCannotBeCreatedTwice(t *testing.T) {
	b := startWithTopic(t, 1)
	require.ErrorIs(t, b.tryCreate(b.topic, 1, nil), kerr.TopicAlreadyExists)
}

func TestATopicCannotHaveAnIllegalName(t *testing.T) {
	b := start(t)
	require.ErrorIs(t, b.tryCreate("two words", 1, nil), kerr.InvalidTopicException)
}

func TestMetadataTellsAnIllegalNameFromAMissingTopic(t *testing.T) {
	b := start(t)
	require.ErrorIs(t, b.metadataError("two words"), kerr.InvalidTopicException)
	require.ErrorIs(t, b.metadataError(b.topic), kerr.UnknownTopicOrPartition)
}

func TestATopicNeedsAPartition(t *testing.T) {
	b := start(t)
	require.ErrorIs(t, b.tryCreate(b.topic, 0, nil), kerr.InvalidPartitions)
}

func TestATopicKeepsItsConfigs(t *testing.T) {
	b := start(t)
	b.createTopic(1, map[string]*string{"cleanup.policy": new("compact"), "retention.ms": new("86400000")})
	require.Subset(t, b.configs(), map[string]string{"cleanup.policy": "compact", "retention.ms": "86400000"})
}

// Kafka Streams asks for such configs for its own topics.
func TestConfigsThatAHubLacksAreAccepted(t *testing.T) {
	b := start(t)
	configs := map[string]*string{"segment.bytes": new("52428800"), "min.insync.replicas": new("1")}
	require.NoError(t, b.tryCreate(b.topic, 1, configs))
}

// Kafka Streams asks for a day and a minute to keep a window of one minute.
func TestAHubRoundsARetentionUpToWholeHours(t *testing.T) {
	b := start(t)
	b.createTopic(1, map[string]*string{"retention.ms": new("86460000")})
	require.Equal(t, expected[string]{eventHubs: "90000000", apache: "86460000"}.here(), b.configs()["retention.ms"])
}

func TestAConfigNeedsAValueOfItsType(t *testing.T) {
	b := start(t)
	require.ErrorIs(t, b.tryCreate(b.topic, 1, map[string]*string{"retention.ms": new("a week")}), kerr.InvalidConfig)
}

func TestADeletedTopicIsUnknown(t *testing.T) {
	b := startWithTopic(t, 1)
	_, err := b.admin.DeleteTopic(b.ctx(), b.topic)
	require.NoError(t, err)

	harness.WaitUntil(t, "the topic is gone", func() bool { return b.metadataError(b.topic) != nil })
	_, err = b.admin.DeleteTopic(b.ctx(), b.topic)
	require.ErrorIs(t, err, kerr.UnknownTopicOrPartition)
}

func TestProducingToAMissingTopicSaysSo(t *testing.T) {
	b := start(t)
	producer := b.newClient(kgo.UnknownTopicRetries(0))
	require.ErrorIs(t, producer.ProduceSync(b.ctx(), kgo.StringRecord("click")).FirstErr(), kerr.UnknownTopicOrPartition)
}

func TestTheClusterHasOneBrokerWhichIsItsController(t *testing.T) {
	b := start(t)
	cluster, err := kmsg.NewPtrDescribeClusterRequest().RequestWith(b.ctx(), b.client)
	require.NoError(t, err)
	require.NoError(t, kerr.ErrorForCode(cluster.ErrorCode))
	require.Len(t, cluster.Brokers, 1)
	require.Equal(t, cluster.Brokers[0].NodeID, cluster.ControllerID)
}

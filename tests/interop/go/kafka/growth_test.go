package kafka

import (
	"maps"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"hearthbus/interop/harness"
)

var users = harness.Numbered("user", 20)

// place sends a record under each user's key, and returns the partition that each key went to.
func (b *broker) place(producer *kgo.Client) map[string]string {
	b.t.Helper()
	var records []*kgo.Record
	for _, user := range users {
		records = append(records, kgo.KeyStringRecord(user, "click"))
	}
	require.NoError(b.t, producer.ProduceSync(b.ctx(), records...).FirstErr())

	placed := map[string]string{}
	for _, record := range records {
		placed[string(record.Key)] = strconv.Itoa(int(record.Partition))
	}
	return placed
}

// By default franz-go hashes a key as Java's client does.
func TestAddingPartitionsMovesKeys(t *testing.T) {
	b := startWithTopic(t, 2)
	before := b.place(b.newClient())
	b.grow(4)
	after := b.place(b.newClient())

	require.NotEqual(t, before, after)
	require.Equal(t, harness.Route(t, "kafka-java", 2, users), before)
	require.Equal(t, harness.Route(t, "kafka-java", 4, users), after)
}

func TestAProducerKeepsItsKeysInPlaceUntilItRefreshes(t *testing.T) {
	b := startWithTopic(t, 2)
	producer := b.newClient()
	before := b.place(producer)
	b.grow(4)
	require.Equal(t, before, b.place(producer))

	producer.ForceMetadataRefresh()
	harness.WaitUntil(t, "the keys move", func() bool { return !maps.Equal(before, b.place(producer)) })
}

func TestAGroupReadsNewPartitionsAfterARefresh(t *testing.T) {
	b := startWithTopic(t, 1)
	consumer := b.newMember()
	b.produce(kgo.StringRecord("old partition"))
	b.poll(consumer, 1)

	b.grow(2)
	producer := b.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	record := &kgo.Record{Partition: 1, Value: []byte("new partition")}
	require.NoError(t, producer.ProduceSync(b.ctx(), record).FirstErr())
	consumer.ForceMetadataRefresh()
	require.Equal(t, []string{"new partition"}, values(b.poll(consumer, 1)))
}

func TestATopicNeverShrinks(t *testing.T) {
	b := startWithTopic(t, 2)
	results, err := b.admin.UpdatePartitions(b.ctx(), 1, b.topic)
	require.NoError(t, err)
	require.ErrorIs(t, results.Error(), kerr.InvalidPartitions)
}

package kafka

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"hearthbus/interop/harness"
)

// compressible is a record that shrinks, since the client sends any other uncompressed.
func compressible() *kgo.Record {
	return kgo.StringRecord(strings.Repeat("click", 1000))
}

func TestNullsAndRepeatedHeadersSurvive(t *testing.T) {
	b := startWithTopic(t, 1)
	headers := []kgo.RecordHeader{{Key: "a", Value: []byte("1")}, {Key: "a"}, {Key: "b", Value: []byte{}}}
	sent := []*kgo.Record{
		{Value: []byte("no key"), Headers: headers},
		{Key: []byte{}, Value: []byte{}},
		{Key: []byte("tombstone")},
	}
	b.produce(sent...)

	for i, received := range b.read(len(sent)) {
		require.EqualValues(t, i, received.Offset)
		require.Equal(t, sent[i].Key, received.Key)
		require.Equal(t, sent[i].Value, received.Value)
		require.Equal(t, sent[i].Headers, received.Headers)
	}
}

func TestManyBatchesArriveInOrder(t *testing.T) {
	b := startWithTopic(t, 1)
	sent := harness.Numbered(strings.Repeat("click", 40), 20_000)
	var records []*kgo.Record
	for _, value := range sent {
		records = append(records, kgo.StringRecord(value))
	}

	require.NoError(t, b.client.ProduceSync(b.ctx(), records...).FirstErr())
	require.Equal(t, sent, values(b.read(len(sent))))
}

func TestARecordThatNeedsNoAcknowledgementIsStored(t *testing.T) {
	b := startWithTopic(t, 1)
	producer := b.newClient(kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite())
	require.NoError(t, producer.ProduceSync(b.ctx(), kgo.StringRecord("click")).FirstErr())
	require.Equal(t, []string{"click"}, values(b.read(1)))
}

func TestGzipIsAccepted(t *testing.T) {
	b := startWithTopic(t, 1)
	producer := b.newClient(kgo.ProducerBatchCompression(kgo.GzipCompression()))
	require.NoError(t, producer.ProduceSync(b.ctx(), compressible()).FirstErr())
	require.Equal(t, compressible().Value, b.read(1)[0].Value)
}

func TestEventHubsRefusesThisClientsDefaultCompression(t *testing.T) {
	b := startWithTopic(t, 1)
	producer, err := kgo.NewClient(kgo.SeedBrokers(b.bootstrap), kgo.DefaultProduceTopic(b.topic), kgo.DisableClientMetrics())
	require.NoError(t, err)
	defer producer.Close()

	outcome := expected[error]{eventHubs: kerr.UnsupportedForMessageFormat, apache: nil}
	require.ErrorIs(t, producer.ProduceSync(b.ctx(), compressible()).FirstErr(), outcome.here())
}

func TestARecordOverTheLimitIsRefused(t *testing.T) {
	b := startWithTopic(t, 1)
	producer := b.newClient(kgo.ProducerBatchMaxBytes(3_000_000))
	large := &kgo.Record{Value: make([]byte, 2_000_000)}
	require.ErrorIs(t, producer.ProduceSync(b.ctx(), large).FirstErr(), kerr.MessageTooLarge)
}

func TestACompactedTopicRefusesARecordWithoutAKey(t *testing.T) {
	b := start(t)
	b.createTopic(1, map[string]*string{"cleanup.policy": new("compact")})
	require.ErrorIs(t, b.client.ProduceSync(b.ctx(), kgo.StringRecord("click")).FirstErr(), kerr.InvalidRecord)
}

func TestEventHubsReplacesTheProducersTime(t *testing.T) {
	b := startWithTopic(t, 1)
	now := time.Now()
	earlier := now.Add(-time.Hour)
	b.produce(&kgo.Record{Timestamp: earlier})

	shown := expected[time.Time]{eventHubs: now, apache: earlier}
	require.WithinDuration(t, shown.here(), b.read(1)[0].Timestamp, harness.Patience)
}

func TestAWaitingConsumerGetsANewRecord(t *testing.T) {
	b := startWithTopic(t, 1)
	b.produce(kgo.StringRecord("first"))
	// The test would give up long before such a fetch ended by itself.
	consumer := b.newClient(kgo.ConsumeTopics(b.topic), kgo.FetchMaxWait(3*harness.Patience))
	b.poll(consumer, 1)

	b.produce(kgo.StringRecord("second"))
	require.Equal(t, []string{"second"}, values(b.poll(consumer, 1)))
}

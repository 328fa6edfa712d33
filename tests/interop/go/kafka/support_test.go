// Package kafka tests franz-go and kadm.
//
// Each test starts a hearthbus of its own. If KAFKA_BOOTSTRAP is set, they all share that broker
// instead, and expect Apache Kafka's answer wherever Event Hubs has another.
package kafka

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"hearthbus/interop/harness"
)

var apacheBootstrap = os.Getenv("KAFKA_BOOTSTRAP")

// expected states both sides of a difference, and picks the one for the broker under test.
type expected[T any] struct {
	eventHubs T
	apache    T
}

func (e expected[T]) here() T {
	if apacheBootstrap != "" {
		return e.apache
	}
	return e.eventHubs
}

func needsHearthbus(t *testing.T, reason string) {
	t.Helper()
	if apacheBootstrap != "" {
		t.Skip("needs hearthbus: " + reason)
	}
}

// broker gives a test a topic and a group that no other test uses. Its methods fail the test on
// any error.
type broker struct {
	t         *testing.T
	bootstrap string
	topic     string
	group     string
	client    *kgo.Client
	admin     *kadm.Client
}

// start makes the test parallel, and connects to its broker. The topic does not exist yet.
func start(t *testing.T) *broker {
	t.Helper()
	t.Parallel()
	unique := strings.ToLower(rand.Text())
	b := &broker{t: t, bootstrap: apacheBootstrap, topic: "clicks-" + unique, group: "reports-" + unique}
	if b.bootstrap == "" {
		b.bootstrap = harness.Serve(t, "--tier", "premium", "--kafka-port", "0").KafkaBootstrap
	}
	b.client = b.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	b.admin = kadm.NewClient(b.client)

	// Apache Kafka starts its coordinator only when somebody first asks for it.
	harness.WaitUntil(t, "the group has a coordinator", func() bool {
		_, err := b.admin.FetchOffsets(b.ctx(), b.group)
		return err == nil
	})
	return b
}

func startWithTopic(t *testing.T, partitions int) *broker {
	t.Helper()
	b := start(t)
	b.createTopic(partitions, nil)
	return b
}

func (b *broker) ctx() context.Context {
	return harness.Context(b.t)
}

func (b *broker) newClient(options ...kgo.Opt) *kgo.Client {
	b.t.Helper()
	usual := []kgo.Opt{
		kgo.SeedBrokers(b.bootstrap),
		kgo.DefaultProduceTopic(b.topic),
		kgo.DisableClientMetrics(),
		// The default is snappy, which Event Hubs refuses.
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		// The rest only save time.
		kgo.FetchMaxWait(100 * time.Millisecond),
		kgo.HeartbeatInterval(100 * time.Millisecond),
		kgo.MetadataMinAge(10 * time.Millisecond),
	}
	client, err := kgo.NewClient(append(usual, options...)...)
	require.NoError(b.t, err)
	b.t.Cleanup(client.Close)
	return client
}

func (b *broker) createTopic(partitions int, configs map[string]*string) {
	b.t.Helper()
	_, err := b.admin.CreateTopic(b.ctx(), int32(partitions), 1, configs, b.topic)
	require.NoError(b.t, err)
	b.waitForPartitions(partitions)
}

func (b *broker) grow(total int) {
	b.t.Helper()
	results, err := b.admin.UpdatePartitions(b.ctx(), total, b.topic)
	require.NoError(b.t, err)
	require.NoError(b.t, results.Error())
	b.waitForPartitions(total)
}

// waitForPartitions is needed because Apache Kafka answers before it serves a new partition.
func (b *broker) waitForPartitions(count int) {
	b.t.Helper()
	harness.WaitUntil(b.t, "the partitions are served", func() bool {
		ends, err := b.admin.ListEndOffsets(b.ctx(), b.topic)
		return err == nil && ends.Error() == nil && len(ends[b.topic]) == count
	})
}

// produce writes each record to the partition that it names, in a batch of its own.
func (b *broker) produce(records ...*kgo.Record) {
	b.t.Helper()
	for _, record := range records {
		require.NoError(b.t, b.client.ProduceSync(b.ctx(), record).FirstErr())
	}
}

// poll waits for exactly so many records.
func (b *broker) poll(consumer *kgo.Client, count int) []*kgo.Record {
	b.t.Helper()
	var records []*kgo.Record
	for len(records) < count {
		fetches := consumer.PollRecords(b.ctx(), count-len(records))
		require.NoError(b.t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

// read returns the topic's first records.
func (b *broker) read(count int) []*kgo.Record {
	b.t.Helper()
	return b.poll(b.newClient(kgo.ConsumeTopics(b.topic)), count)
}

func values(records []*kgo.Record) []string {
	var all []string
	for _, record := range records {
		all = append(all, string(record.Value))
	}
	return all
}

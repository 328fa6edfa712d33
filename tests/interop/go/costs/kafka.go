package main

import (
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	kafkaPartitions = 4
	// Records come in bursts, and each burst is acknowledged before the next.
	kafkaBursts       = 1_000
	kafkaBurstRecords = 100
)

// Keyed records are produced without compression, and one consumer reads them as they come.
type kafkaWorkload struct {
	producer *kgo.Client
	consumer *kgo.Client
}

func connectKafka(address string) workload {
	seed := kgo.SeedBrokers(address)
	producer := must(kgo.NewClient(seed, kgo.ProducerBatchCompression(kgo.NoCompression())))
	must(kadm.NewClient(producer).CreateTopic(context.Background(), kafkaPartitions, 1, nil, "clicks"))
	return kafkaWorkload{producer: producer, consumer: must(kgo.NewClient(seed, kgo.ConsumeTopics("clicks")))}
}

func (w kafkaWorkload) round() int {
	ctx := context.Background()
	go func() {
		for range kafkaBursts {
			burst := make([]*kgo.Record, kafkaBurstRecords)
			for number := range burst {
				key := []byte("user-" + strconv.Itoa(number))
				burst[number] = &kgo.Record{Topic: "clicks", Key: key, Value: make([]byte, bodyBytes)}
			}
			check(w.producer.ProduceSync(ctx, burst...).FirstErr())
		}
	}()
	const count = kafkaBursts * kafkaBurstRecords
	for received := 0; received < count; {
		fetches := w.consumer.PollFetches(ctx)
		check(fetches.Err())
		received += fetches.NumRecords()
	}
	return count
}

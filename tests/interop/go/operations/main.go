// Command operations makes one call with Microsoft's clients, so that its frames can be compared
// with those of hearthbus's own client.
//
// Usage: operations CONNECTION-STRING OPERATION
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
)

// later is the instant that both clients use wherever one is needed.
var later = time.Unix(4_000_000_000, 0)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: operations CONNECTION-STRING OPERATION")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	connectionString, operation := os.Args[1], os.Args[2]
	if !runOnBus(ctx, connectionString, operation) && !runOnHub(ctx, connectionString, operation) {
		log.Fatalf("there is no operation %q", operation)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func order() *azservicebus.Message {
	return &azservicebus.Message{
		Body:                  []byte("body"),
		MessageID:             new("id"),
		CorrelationID:         new("correlation"),
		Subject:               new("subject"),
		To:                    new("to"),
		ReplyTo:               new("reply"),
		ReplyToSessionID:      new("answers"),
		ContentType:           new("text/plain"),
		SessionID:             new("key"),
		PartitionKey:          new("key"),
		TimeToLive:            new(time.Minute),
		ApplicationProperties: map[string]any{"qty": int32(2)},
	}
}

// runOnBus tells whether it knows the operation.
func runOnBus(ctx context.Context, connectionString, operation string) bool {
	client := must(azservicebus.NewClientFromConnectionString(connectionString, nil))
	sender := must(client.NewSender("plain", nil))
	receiver := must(client.NewReceiverForQueue("plain", nil))
	receive := func() *azservicebus.ReceivedMessage { return must(receiver.ReceiveMessages(ctx, 1, nil))[0] }
	session := func() *azservicebus.SessionReceiver {
		return must(client.AcceptSessionForQueue(ctx, "sessions", "key", nil))
	}
	changes := map[string]any{"tries": int32(1)}
	deadLetter := &azservicebus.DeadLetterOptions{
		Reason: new("reason"), ErrorDescription: new("description"), PropertiesToModify: changes,
	}

	switch operation {
	case "send":
		check(sender.SendMessage(ctx, order(), nil))
	case "send-batch":
		batch := must(sender.NewMessageBatch(ctx, nil))
		check(batch.AddMessage(order(), nil))
		check(batch.AddMessage(order(), nil))
		check(sender.SendMessageBatch(ctx, batch, nil))
	case "schedule":
		numbers := must(sender.ScheduleMessages(ctx, []*azservicebus.Message{order()}, later, nil))
		check(sender.CancelScheduledMessages(ctx, numbers, nil))
	case "receive-and-delete":
		options := &azservicebus.ReceiverOptions{ReceiveMode: azservicebus.ReceiveModeReceiveAndDelete}
		must(must(client.NewReceiverForQueue("plain", options)).ReceiveMessages(ctx, 1, nil))
	case "complete":
		check(receiver.CompleteMessage(ctx, receive(), nil))
	case "abandon":
		options := &azservicebus.AbandonMessageOptions{PropertiesToModify: changes}
		check(receiver.AbandonMessage(ctx, receive(), options))
	case "dead-letter":
		check(receiver.DeadLetterMessage(ctx, receive(), deadLetter))
	case "defer":
		message := receive()
		check(receiver.DeferMessage(ctx, message, nil))
		deferred := must(receiver.ReceiveDeferredMessages(ctx, []int64{*message.SequenceNumber}, nil))
		check(receiver.DeadLetterMessage(ctx, deferred[0], deadLetter))
	case "renew":
		check(receiver.RenewMessageLock(ctx, receive(), nil))
	case "peek":
		must(receiver.PeekMessages(ctx, 5, nil))
	case "next-session":
		held := must(client.AcceptNextSessionForQueue(ctx, "sessions", nil))
		must(held.ReceiveMessages(ctx, 1, nil))
	case "renew-session":
		check(session().RenewSessionLock(ctx, nil))
	case "session-state":
		held := session()
		check(held.SetSessionState(ctx, []byte("state"), nil))
		must(held.GetSessionState(ctx, nil))
	case "list-sessions":
		must(client.NewListSessionsForQueuePager("sessions", nil).NextPage(ctx))
	default:
		return false
	}
	return true
}

// runOnHub tells whether it knows the operation.
func runOnHub(ctx context.Context, connectionString, operation string) bool {
	producer := must(azeventhubs.NewProducerClientFromConnectionString(connectionString, "clicks", nil))
	send := func(where azeventhubs.EventDataBatchOptions) {
		batch := must(producer.NewEventDataBatch(ctx, &where))
		for range 2 {
			event := &azeventhubs.EventData{Body: []byte("body"), MessageID: new("id")}
			check(batch.AddEventData(event, nil))
		}
		check(producer.SendEventDataBatch(ctx, batch, nil))
	}
	read := func(options azeventhubs.PartitionClientOptions) {
		consumer := must(azeventhubs.NewConsumerClientFromConnectionString(connectionString, "clicks", "$Default", nil))
		options.Prefetch = -1
		must(must(consumer.NewPartitionClient("0", &options)).ReceiveEvents(ctx, 1, nil))
	}

	switch operation {
	case "send-events-by-key":
		must(producer.GetEventHubProperties(ctx, nil))
		send(azeventhubs.EventDataBatchOptions{PartitionKey: new("key")})
	case "send-events-to-partition":
		send(azeventhubs.EventDataBatchOptions{PartitionID: new("0")})
	case "read-from-earliest":
		read(azeventhubs.PartitionClientOptions{StartPosition: azeventhubs.StartPosition{Earliest: new(true)}})
	case "read-as-owner":
		start := azeventhubs.StartPosition{SequenceNumber: new(int64(0)), Inclusive: true}
		read(azeventhubs.PartitionClientOptions{StartPosition: start, OwnerLevel: new(int64(3))})
	case "partition-properties":
		must(producer.GetPartitionProperties(ctx, "0", nil))
	default:
		return false
	}
	return true
}

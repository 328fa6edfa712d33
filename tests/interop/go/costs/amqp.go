package main

import (
	"context"
	"strconv"
	"sync"

	"github.com/Azure/go-amqp"
)

const (
	amqpSenders           = 20
	amqpMessagesPerSender = 2_500
	amqpCredit            = 200
)

// Each message is sent on its own, waits for its outcome, and is accepted by the receiver.
type amqpWorkload struct {
	sender   *amqp.Sender
	receiver *amqp.Receiver
}

func connectAMQP(address string) workload {
	ctx := context.Background()
	login := &amqp.ConnOptions{SASLType: amqp.SASLTypePlain("root", "secret")}
	session := func() *amqp.Session {
		return must(must(amqp.Dial(ctx, "amqp://"+address, login)).NewSession(ctx, nil))
	}
	return amqpWorkload{
		sender:   must(session().NewSender(ctx, "orders", nil)),
		receiver: must(session().NewReceiver(ctx, "orders", &amqp.ReceiverOptions{Credit: amqpCredit})),
	}
}

func (w amqpWorkload) round() int {
	ctx := context.Background()
	var senders sync.WaitGroup
	for sender := range amqpSenders {
		senders.Go(func() {
			for number := range amqpMessagesPerSender {
				message := amqp.NewMessage(make([]byte, bodyBytes))
				id := strconv.Itoa(sender*amqpMessagesPerSender + number)
				message.Properties = &amqp.MessageProperties{MessageID: id}
				message.ApplicationProperties = map[string]any{"region": "eu-west"}
				check(w.sender.Send(ctx, message, nil))
			}
		})
	}
	const count = amqpSenders * amqpMessagesPerSender
	for range count {
		check(w.receiver.AcceptMessage(ctx, must(w.receiver.Receive(ctx, nil))))
	}
	senders.Wait()
	return count
}

// Command costs sends and receives messages through one server, and prints what they cost it.
//
// Usage: costs NAME amqp|kafka HOST:PORT PID
package main

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	bodyBytes = 256
	// A Java server compiles its code in the first rounds, so those are not counted.
	warmUpRounds  = 3
	countedRounds = 3
	// Linux reports a process's CPU time in hundredths of a second.
	tick = 10 * time.Millisecond
)

// A workload is a client that is connected to the server.
type workload interface {
	// round sends some messages, receives them all, and returns how many there were.
	round() int
}

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: costs NAME amqp|kafka HOST:PORT PID")
	}
	name, protocol, address, pid := os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	var client workload
	switch protocol {
	case "amqp":
		client = connectAMQP(address)
	case "kafka":
		client = connectKafka(address)
	default:
		log.Fatalf("there is no protocol %q", protocol)
	}

	for range warmUpRounds {
		client.round()
	}
	before := cpuTime(pid)
	messages := 0
	for range countedRounds {
		messages += client.round()
	}
	each := float64(cpuTime(pid)-before) / float64(messages) / float64(time.Microsecond)
	fmt.Printf("| %s | %s | %.2f µs | %d MiB |\n", name, protocol, each, peakMebibytes(pid))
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

// cpuTime adds up what all of a process's threads have used, in user mode and in the kernel.
func cpuTime(pid string) time.Duration {
	stat := string(must(os.ReadFile("/proc/" + pid + "/stat")))
	// The program's name is in brackets, and may have spaces.
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	user, kernel := must(strconv.Atoi(fields[11])), must(strconv.Atoi(fields[12]))
	return time.Duration(user+kernel) * tick
}

func peakMebibytes(pid string) int {
	status := must(os.ReadFile("/proc/" + pid + "/status"))
	kibibytes := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]
	return must(strconv.Atoi(string(kibibytes))) / 1024
}

# shellcheck shell=bash
# Starts and stops Apache Kafka as one node on loopback, for the scripts that source this.
#
# They set `interop` and `work`, and give `start_broker` any options for Java.
: "${interop:?}" "${work:?}"

startup_seconds=180
broker_directory=
broker_pid=

# Prints two ports. Both are held at once, so that they differ.
free_ports() {
    python3 - <<'PYTHON'
import socket

with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
    print(one.getsockname()[1], two.getsockname()[1])
PYTHON
}

write_settings() {
    local port=$1 controller_port=$2
    cat <<SETTINGS
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller_port
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:$controller_port
log.dirs=$broker_directory/data

# One node can hold only one replica, and is ready sooner with few partitions.
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1

# These two are as hearthbus has them.
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
SETTINGS
}

start_broker() {
    mkdir -p "$work"
    broker_directory=$(mktemp -d "$work/apache-kafka.XXXXXX")
    local settings=$broker_directory/server.properties log=$broker_directory/log
    local port controller_port classpath

    MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn --batch-mode --quiet --strict-checksums \
        --file "$interop/apache-kafka/pom.xml" \
        dependency:build-classpath -Dmdep.outputFile="$broker_directory/classpath"
    classpath=$(<"$broker_directory/classpath")
    local java=(java "$@" -Xmx1g -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -classpath "$classpath")

    read -r port controller_port < <(free_ports)
    write_settings "$port" "$controller_port" >"$settings"
    "${java[@]}" kafka.tools.StorageTool format \
        --cluster-id hearthbus-interop-test --config "$settings" >/dev/null

    # Of all that the broker logs below a warning, only the line that says it is ready is wanted.
    : >"$log"
    "${java[@]}" -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info \
        kafka.Kafka "$settings" >>"$log" 2>&1 &
    broker_pid=$!

    local deadline=$((SECONDS + startup_seconds))
    until grep -q 'Kafka Server started' "$log"; do
        if ((SECONDS > deadline)) || ! kill -0 "$broker_pid" 2>/dev/null; then
            cat "$log" >&2
            echo "Apache Kafka did not start" >&2
            exit 1
        fi
        sleep 0.2
    done
    export KAFKA_BOOTSTRAP=127.0.0.1:$port
    echo "--- Apache Kafka is at $KAFKA_BOOTSTRAP" >&2
}

# The broker's data is thrown away, so there is no reason to wait for an orderly end.
stop_broker() {
    if [[ -n $broker_pid ]]; then
        kill -KILL "$broker_pid" 2>/dev/null || true
        wait "$broker_pid" 2>/dev/null || true
    fi
    if [[ -n $broker_directory ]]; then
        rm -rf "$broker_directory"
    fi
}

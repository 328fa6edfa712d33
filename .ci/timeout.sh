# shellcheck shell=bash

# Makes Cargo end any test, example or benchmark that runs for longer than so many seconds. Building
# it does not count. The test harness has by then named each test that has run for over a minute.
end_hung_programs_after() {
    local host
    host=$(rustc -vV | sed -n 's/^host: //p' | tr 'a-z-' 'A-Z_')
    export "CARGO_TARGET_${host}_RUNNER=timeout --verbose --kill-after=10 $1"
}

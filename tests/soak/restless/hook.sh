#!/bin/sh
# A hook of the user's own, for any of the CLIs. It refuses a prompt that holds a `veto` job, and
# sends a model back once when it stops with `unfinished-N`. The room's notices may quote a veto.
event=$(cat)
case $event in
*'"UserPromptSubmit"'* | *'"BeforeAgent"'*)
    if printf %s "$event" | grep -v 'message from system' | grep -q 'job-[0-9]* veto'; then
        echo '{"decision": "block", "reason": "The user does not allow this prompt."}'
    fi
    ;;
*'"stop_hook_active":true'*) ;;
*)
    number=$(printf %s "$event" | sed -n 's/.*unfinished-\([0-9]*\).*/\1/p')
    if [ "$number" ]; then
        echo "{\"decision\": \"block\", \"reason\": \"Go on with sent-back-$number.\"}"
    fi
    ;;
esac

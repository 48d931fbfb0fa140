# Reads `sgmc --help` and then each command's, as argp lays them out, and calls a format's functions:
#
#   start()  command(name, usage)  paragraph(text)  group(title)  entry(term, text)  finish()
#
# The first command is the overview, whose name is empty.

function flush() {
    if (term != "" && term !~ /--(help|usage)$/)
        entry(term, text)
    else if (term == "" && text ~ /^Usage: /)
        begin_command(substr(text, 8))
    else if (term == "" && text != "")
        paragraph(text)
    term = text = ""
}

function begin_command(usage, words) {
    split(usage, words, " ")
    command(words[2] == "COMMAND" ? "" : words[2], usage)
}

function append(line) {
    gsub(/^ +| +$/, "", line)
    text = text (text == "" || line == "" ? "" : " ") line
}

# `text` with `before` put in front of each of `characters`. The escapes of gsub differ between awks.
function protect(text, characters, before, result, i, c) {
    for (i = 1; i <= length(text); i++) {
        c = substr(text, i, 1)
        result = result (index(characters, c) ? before : "") c
    }
    return result
}

BEGIN { start() }
/^Usage: / { flush(); append($0); in_usage = 1; next }
/^            / { append($0); next }
in_usage { flush(); in_usage = 0 }
/^$/ { flush(); next }
/^ [^ ].*:$/ { flush(); group(substr($0, 2, length($0) - 2)); next }
/^  / {
    flush()
    sub(/^ +/, "")
    match($0, /^(-., )?[^ ]+/)
    term = substr($0, 1, RLENGTH)
    append(substr($0, RLENGTH + 1))
    next
}
{ if (term != "") flush(); append($0) }
END { flush(); finish() }

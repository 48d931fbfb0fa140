# The bash completion. words[COMMAND] holds a command's options, and words[COMMAND " --NAME"] the
# values of one: those of the group "Names", or the list "a, b or c" in its help.

function offer(key, word) {
    if (!(key in words))
        keys[++count] = key
    words[key] = words[key] " " word
}

function offer_choices(key, text, choices, n, i) {
    gsub(/ ?\([^)]*\)/, "", text)
    if (!match(text, /[a-z0-9-]+(, [a-z0-9-]+)*,? or [a-z0-9-]+/))
        return
    n = split(substr(text, RSTART, RLENGTH), choices, /,? or |, /)
    for (i = 1; i <= n; i++)
        offer(key, choices[i])
}

function start() {}
function paragraph(text) {}
function command(name, usage) { current = name; listed = ""; offer(name, "--help") }
function group(title) { listed = " --" tolower(substr(title, 1, length(title) - 1)) }

function entry(term, text, parts) {
    if (term ~ /^[a-z]/)
        offer(current listed, term)
    if (!match(term, /--[a-z0-9-]+(=NAME$)?/))
        return
    if (split(substr(term, RSTART, RLENGTH), parts, "=") == 2)
        offer_choices(current " " parts[1], text)
    offer(current, parts[1])
}

function finish(i) {
    print "# Completes sgmc's commands, options and their values, and otherwise file names."
    print "_sgmc() {"
    print "    local word=$2 option=$3 key"
    print "    if [[ $word == = ]]; then word=; elif [[ $option == = ]]; then"
    print "        option=${COMP_WORDS[COMP_CWORD - 2]}"
    print "    fi"
    print "    if ((COMP_CWORD == 1)); then key=; elif [[ $word == -* ]]; then"
    print "        key=${COMP_WORDS[1]}"
    print "    else"
    print "        key=\"${COMP_WORDS[1]} $option\""
    print "    fi"
    print "    local offers="
    print "    case $key in"
    for (i = 1; i <= count; i++)
        print "    '" keys[i] "') offers='" substr(words[keys[i]], 2) "' ;;"
    print "    esac"
    print "    mapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"$word\")"
    print "}"
    print "complete -o default -F _sgmc sgmc"
}

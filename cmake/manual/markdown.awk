# The command reference, docs/commands.md.

function plain(text) { return protect(text, "\\|*<`", "\\") }

function start() {
    print "# Commands\n"
    print "<!-- Made by: cmake/manual/generate build/sgmc markdown docs/commands.md -->\n"
    print "This page and `man sgmc` are generated from `sgmc COMMAND --help`."
}

function command(name, usage) {
    print (name == "" ? "" : "\n## " name "\n") "\n    " usage
    heading = name == "" ? "Command" : "Option"
}

function paragraph(text) { print "\n" plain(text) }
function group(title) { heading = title }

function entry(term, text) {
    if (heading != "")
        print "\n| " heading " | |\n|---|---|"
    heading = ""
    print "| `" protect(term, "|", "\\") "` | " plain(text) " |"
}

function finish() {}

# The manual page, sgmc(1).

function roff(text) { return "\\&" protect(text, "-\\", "\\") }

function start() {
    printf ".TH SGMC 1 \"\" \"%s\" \"User Commands\"\n.nh\n.ad l\n", release
    print ".SH NAME\nsgmc \\- Bayesian inference by stochastic-gradient MCMC"
}

function command(name, usage) {
    print ".SH " (name == "" ? "SYNOPSIS" : toupper(name)) "\n.B " roff(usage)
    if (name == "")
        print ".SH DESCRIPTION"
}

function paragraph(text) { print ".PP\n" roff(text) }
function group(title) { print ".SS " roff(title) }
function entry(term, text) { print ".TP\n.B " roff(term) "\n" roff(text) }

function finish() {
    print ".SH SEE ALSO\n.BR mpirun (1)\n.PP"
    print "The manual is in \\fIshare/doc/sgmc\\fR, under the prefix that sgmc is installed in."
}

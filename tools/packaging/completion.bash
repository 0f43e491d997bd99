# Bash completion for weir. It reads the commands, options and choices from the program's --help.
# shellcheck shell=bash

_weir() {
	local word=$2 previous=$3 command=${COMP_WORDS[1]} help words argument

	# Bash parts --name=value into three words.
	[[ $word == = ]] && word=
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	((COMP_CWORD > 1)) || command=
	help=$(ARGP_HELP_FMT=rmargin=2000 "${1/#\~/$HOME}" ${command:+"$command"} --help 2>/dev/null)
	[[ $previous =~ ^-[-a-z]+$ ]] &&
		argument=$(sed -En "s/^ +($previous, --[-a-z]+|(-., )?$previous)=([^ ]+).*/\3/p" <<<"$help")

	if [[ ${argument-} ]]; then
		[[ $argument == DIR ]] && compopt -o dirnames 2>/dev/null
		[[ $argument == *'|'* ]] && words=${argument//|/ }
	elif [[ $word == -* ]]; then
		words=$(sed -En 's/^ +(-., )?(--[-a-z]+).*/\2/p' <<<"$help")
	elif [[ ! $command ]]; then
		words=$(sed -En 's/^  ([a-z]+)  .*/\1/p' <<<"$help")
	else
		words=$(sed -En 's/^(Usage|  or):.*OPTION...\] ([a-z][-a-z]*).*/\2/p' <<<"$help")
		for argument in "${COMP_WORDS[@]:2:COMP_CWORD-2}"; do
			grep -qFxe "$argument" <<<"$words" && words=
		done
	fi
	mapfile -t COMPREPLY < <(compgen -W "${words-}" -- "$word")
}

complete -o default -F _weir weir

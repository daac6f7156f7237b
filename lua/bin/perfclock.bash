# Bash completion for perfclock, which knows its own commands and flags.

_perfclock() {
  local word=${COMP_WORDS[COMP_CWORD]} earlier=("${COMP_WORDS[@]:1:COMP_CWORD-1}")
  # Bash makes three words of --flag=value.
  if [[ $word == = ]]; then
    word=
  elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == = ]]; then
    unset 'earlier[-1]'
  fi
  mapfile -t COMPREPLY < <("${1/#\~\//$HOME/}" --complete "${earlier[@]}" "$word" 2>/dev/null)
  case ${COMPREPLY[0]-} in
  :files) COMPREPLY=() && compopt -o default ;;
  :commands) mapfile -t COMPREPLY < <(compgen -c -- "$word") && compopt -o default ;;
  esac
}

complete -F _perfclock perfclock

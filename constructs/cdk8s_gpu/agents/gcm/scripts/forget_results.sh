# The folder outlives a restart of the container, and a result from before must not count as a new one.
rm -rf @results@ && mkdir -p @results@ || exit

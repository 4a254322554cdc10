# Usage: perl tracer.pl ARCHITECTURE TRACE_FILE PROGRAM [ARGUMENT...]
#
# Executes PROGRAM in this process, and appends to TRACE_FILE each path that it or a descendant passes to the kernel.
# A record is one letter (see trace-file.ts), a value and a NUL byte. A seccomp filter selects the system calls that
# take a path, so all others run at full speed. This is Perl because Node cannot call ptrace, and Perl is installed
# with Debian, Ubuntu and most git packages. It uses only modules of perl-base.
use strict;

my ($architecture, $trace_file, @command) = @ARGV;
delete $ENV{PERL_BADLANG};

use constant {
  PTRACE_CONT => 7, PTRACE_SEIZE => 0x4206, PTRACE_LISTEN => 0x4208, PTRACE_GET_SYSCALL_INFO => 0x420e,
  # TRACEFORK, TRACEVFORK, TRACECLONE, TRACEEXEC, TRACESECCOMP and EXITKILL.
  PTRACE_OPTIONS => 0x10009e,
  EVENT_EXEC => 4, EVENT_SECCOMP => 7, EVENT_STOP => 128,
  PR_SET_NO_NEW_PRIVS => 38, PR_SET_PTRACER => 0x59616d61,
  SECCOMP_RET_TRACE => 0x7ff00000, SECCOMP_RET_ALLOW => 0x7fff0000,
  BPF_LOAD => 0x20, BPF_JUMP_IF_EQUAL => 0x15, BPF_JUMP_IF_SET => 0x45, BPF_RETURN => 0x06,
  AT_EMPTY_PATH => 0x1000, AT_FDCWD => 0xffffff9c, O_ACCMODE => 3, O_CREAT => 0x40, O_APPEND => 0x400, O_PATH => 0x200000,
  AF_UNIX => 1, AF_INET => 2, AF_INET6 => 10, SIGTRAP => 5, WAIT_ALL => 0x40000000, PATH_MAX => 4096,
  PAGE_SIZE => 4096, ESRCH => 3, EFAULT => 14,
};

# Name => [x64 number, arm64 number, kind, index of the path argument, index of the directory descriptor argument].
# A rename or a link has those two indexes again, for its source.
my %SYSTEM_CALLS = (
  open => [2, undef, 'open', 0], openat => [257, 56, 'open', 1, 0], openat2 => [437, 437, 'open2', 1, 0],
  execve => [59, 221, 'x', 0], execveat => [322, 281, 'x', 1, 0],
  stat => [4, undef, 's', 0], lstat => [6, undef, 's', 0],
  newfstatat => [262, 79, 's', 1, 0], statx => [332, 291, 's', 1, 0],
  access => [21, undef, 's', 0], faccessat => [269, 48, 's', 1, 0], faccessat2 => [439, 439, 's', 1, 0],
  readlink => [89, undef, 's', 0], readlinkat => [267, 78, 's', 1, 0],
  creat => [85, undef, 'w', 0],
  chdir => [80, 49, 's', 0], mkdir => [83, undef, 's', 0], mkdirat => [258, 34, 's', 1, 0],
  unlink => [87, undef, 's', 0], unlinkat => [263, 35, 's', 1, 0], rmdir => [84, undef, 's', 0],
  truncate => [76, 45, 'a', 0],
  rename => [82, undef, 'm', 1, undef, 0], renameat => [264, 38, 'm', 3, 2, 1, 0], renameat2 => [316, 276, 'm', 3, 2, 1, 0],
  link => [86, undef, 'w', 1, undef, 0], linkat => [265, 37, 'w', 3, 2, 1, 0],
  symlink => [88, undef, 'symlink', 1], symlinkat => [266, 36, 'symlink', 2, 1],
  connect => [42, 203, 'connect'], bind => [49, 200, 'bind'],
  ptrace => [101, 117, 'ptrace'], prctl => [157, 167, 'prctl'],
  chroot => [161, 51, 'opaque'], pivot_root => [155, 41, 'opaque'], io_uring_setup => [425, 425, 'io_uring'],
  seccomp => [317, 277], setsid => [112, 157], process_vm_readv => [310, 270],
);
my $column = { x64 => 0, arm64 => 1 }->{$architecture};
my $audit_architecture = (0xc000003e, 0xc00000b7)[$column];
my %numbers = map { $_ => $SYSTEM_CALLS{$_}[$column] } keys %SYSTEM_CALLS;
my %traced_calls = map { $_->[$column] => $_ } grep { defined $_->[$column] && $_->[2] } values %SYSTEM_CALLS;

open(my $trace, '>>', $trace_file) or die "Cannot open $trace_file: $!\n";
my %recorded;

sub write_record {
  my $record = join('', @_);
  syswrite($trace, "$record\0") unless $recorded{$record}++;
}

sub call_ptrace {
  my ($request, $pid, $address, $data) = @_;
  return syscall($numbers{ptrace}, $request, $pid + 0, $address + 0, $data + 0) != -1;
}

# Returns as many of the bytes as are mapped. $length is at most PAGE_SIZE.
sub read_memory {
  my ($pid, $address, $length) = @_;
  my $bytes = "\0" x $length;
  # A read may fail as a whole for one range, so the next page is a range of its own.
  my $first_length = PAGE_SIZE - $address % PAGE_SIZE;
  $first_length = $length if $length < $first_length;
  my $local = pack('P Q', $bytes, $length);
  my $remote = pack('Q4', $address, $first_length, $address + $first_length, $length - $first_length);
  my $count = syscall($numbers{process_vm_readv}, $pid + 0, $local, 1, $remote, 2, 0);
  return substr($bytes, 0, $count) if $count >= 0;
  write_record('g', 'opaque') unless $! == ESRCH || $! == EFAULT;
  return '';
}

sub resolve_path {
  my ($pid, $path, $descriptor) = @_;
  # These prefixes have a meaning only inside the process.
  return (readlink("/proc/$pid/" . ($1 // "fd/$2")) // return undef) . "/$3"
    if $path =~ m{^/(?:proc/(?:self|thread-self)|dev)/(?:(cwd|root)|fd/(\d+))/(.+)}s;
  return $path if $path =~ m{^/};
  $descriptor = ($descriptor // AT_FDCWD) & 0xffffffff;
  my $directory = readlink($descriptor == AT_FDCWD ? "/proc/$pid/cwd" : "/proc/$pid/fd/$descriptor");
  return defined $directory ? "$directory/$path" : undef;
}

# A traced process cannot gain privileges or be traced again. The tracer exits, which kills every traced process,
# and the caller repeats the command untraced.
sub abort_on_conflict {
  write_record('g', 'conflict');
  exit;
}

sub classify_open {
  my ($flags) = @_;
  return 's' if $flags & O_PATH;
  return 'a' if $flags & O_APPEND;
  return $flags & (O_ACCMODE | O_CREAT) ? 'w' : 'r';
}

sub record_socket_address {
  my ($pid, $kind, $pointer, $length) = @_;
  my $address = read_memory($pid, $pointer, $length & 0xff);
  my ($family, $path) = unpack('S Z*', $address);
  if ($family == AF_INET || $family == AF_INET6) {
    my ($port, $ip) = unpack($family == AF_INET ? 'x2 n a4' : 'x2 n x4 a16', $address);
    return write_record('b', $port) if $kind eq 'bind';
    # 127.0.0.0/8, the same mapped to IPv6, or ::1.
    my $is_loopback = $family == AF_INET ? $ip =~ /^\x7f/ : $ip =~ /^\0{10}\xff\xff\x7f|^\0{15}\x01/;
    return $is_loopback ? write_record('c', $port) : write_record('g', 'network');
  }
  return if $family != AF_UNIX || $kind eq 'bind';
  # An abstract socket's name starts with NUL.
  $path eq '' ? write_record('g', 'network') : write_record('u', resolve_path($pid, $path));
}

# Returns undefined for an empty path.
sub read_path {
  my ($pid, $arguments, $path_index, $descriptor_index) = @_;
  my $path = unpack('Z*', read_memory($pid, $arguments->[$path_index], PATH_MAX));
  return undef if $path eq '';
  return resolve_path($pid, $path, defined $descriptor_index ? $arguments->[$descriptor_index] : undef);
}

# Node creates a ring at start-up to batch epoll_ctl calls. It opens files through one only under UV_USE_IO_URING.
sub may_open_through_ring {
  my ($pid) = @_;
  return 1 if readlink("/proc/$pid/exe") !~ m{/node$};
  open(my $environment, '<', "/proc/$pid/environ") or return 1;
  return join('', <$environment>) =~ /(^|\0)UV_USE_IO_URING=[1-9]/;
}

sub record_system_call {
  my ($pid) = @_;
  my $info = "\0" x 88;
  return write_record('g', 'opaque') if syscall($numbers{ptrace}, PTRACE_GET_SYSCALL_INFO, $pid + 0, 88, $info) == -1;
  my ($call_architecture, $number, @arguments) = unpack('x4 L x16 Q7', $info);
  return write_record('g', 'opaque') if $call_architecture != $audit_architecture;
  my (undef, undef, $kind, $path_index, $descriptor_index, @source_indexes) = @{ $traced_calls{$number} or return };

  abort_on_conflict() if $kind eq 'ptrace' || ($kind eq 'prctl' && $arguments[0] == PR_SET_PTRACER);
  return record_socket_address($pid, $kind, @arguments[1, 2]) if $kind eq 'connect' || $kind eq 'bind';
  write_record('g', 'opaque') if $kind eq 'opaque' || ($kind eq 'io_uring' && may_open_through_ring($pid));
  return unless defined $path_index;

  write_record('l', read_path($pid, \@arguments, @source_indexes)) if @source_indexes;
  my $path = read_path($pid, \@arguments, $path_index, $descriptor_index) // return;
  if ($kind eq 'symlink') {
    my $target = unpack('Z*', read_memory($pid, $arguments[0], PATH_MAX));
    write_record('l', $target =~ m{^/} ? $target : ($path =~ s{[^/]*$}{}r) . $target);
    $kind = 'w';
  }
  $kind = classify_open($arguments[$path_index + 1]) if $kind eq 'open';
  $kind = classify_open(unpack('Q', read_memory($pid, $arguments[2], 8))) if $kind eq 'open2';
  abort_on_conflict() if $kind eq 'x' && $> != 0 && -f $path && (-u _ || -g _);
  write_record($kind, $path);
}

# The kernel itself opens a script's interpreter and the dynamic loader.
sub record_mappings {
  my ($pid) = @_;
  open(my $maps, '<', "/proc/$pid/maps") or return;
  while (<$maps>) { write_record('x', $1) if m{^[^/]+(/.*)$} }
}

sub trace_until_exit {
  while ((my $pid = waitpid(-1, WAIT_ALL)) > 0) {
    my $status = ${^CHILD_ERROR_NATIVE};
    next if ($status & 0xff) != 0x7f;
    my ($signal, $event) = (($status >> 8) & 0xff, $status >> 16);
    record_system_call($pid) if $event == EVENT_SECCOMP;
    record_mappings($pid) if $event == EVENT_EXEC;
    my $is_group_stop = $event == EVENT_STOP && $signal != SIGTRAP;
    call_ptrace($is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, $pid, 0, $event ? 0 : $signal);
  }
}

# The tracer is forked twice and leaves the session, so it is not one of the job's processes. Returns whether it attached.
sub start_tracer {
  my $tracee = $$;
  pipe(my $from_tracer, my $to_tracee) && pipe(my $from_tracee, my $to_tracer) or return 0;
  my $child = fork() // return 0;
  if ($child == 0) {
    syscall($numbers{setsid});
    exit if fork() // 1;
    # Descriptor 3 is the agent's control socket, which must close when the job ends.
    open(my $control, '<&=', 3);
    close($_) for ($control, $to_tracer, \*STDIN, \*STDOUT, \*STDERR);
    syswrite($to_tracee, pack('L', $$));
    sysread($from_tracee, my $ready, 1);
    syswrite($to_tracee, call_ptrace(PTRACE_SEIZE, $tracee, 0, PTRACE_OPTIONS) ? '1' : '0');
    trace_until_exit();
    exit;
  }
  close($to_tracee);
  waitpid($child, 0);
  sysread($from_tracer, my $tracer, 4) or return 0;
  # Yama allows only an ancestor to attach, unless the tracee names its tracer.
  syscall($numbers{prctl}, PR_SET_PTRACER, unpack('L', $tracer) + 0, 0, 0, 0);
  syswrite($to_tracer, '1');
  sysread($from_tracer, my $is_attached, 1);
  return $is_attached;
}

sub install_filter {
  my @calls = keys %traced_calls;
  # Offsets in struct seccomp_data: the number is at 0, the architecture at 4, and argument N at 16 + 8 * N.
  # fstat is newfstatat or statx with AT_EMPTY_PATH. It names no path, and is about half of all these calls.
  my @fstat_exemptions = map {
    my ($name, $flags_index) = @$_;
    (
      [BPF_JUMP_IF_EQUAL, 0, 4, $numbers{$name}],
      [BPF_LOAD, 0, 0, 16 + 8 * $flags_index],
      [BPF_JUMP_IF_SET, 0, 1, AT_EMPTY_PATH],
      [BPF_RETURN, 0, 0, SECCOMP_RET_ALLOW],
      [BPF_RETURN, 0, 0, SECCOMP_RET_TRACE],
    );
  } (['newfstatat', 3], ['statx', 2]);
  my @instructions = (
    [BPF_LOAD, 0, 0, 4],
    [BPF_JUMP_IF_EQUAL, 0, @fstat_exemptions + @calls + 2, $audit_architecture],
    [BPF_LOAD, 0, 0, 0],
    @fstat_exemptions,
    (map { [BPF_JUMP_IF_EQUAL, @calls - $_, 0, $calls[$_]] } 0 .. $#calls),
    [BPF_RETURN, 0, 0, SECCOMP_RET_ALLOW],
    [BPF_RETURN, 0, 0, SECCOMP_RET_TRACE],
  );
  my $filter = join('', map { pack('S C C L', @$_) } @instructions);
  my $program = pack('S x6 P', scalar(@instructions), $filter);
  # SECCOMP_SET_MODE_FILTER with SECCOMP_FILTER_FLAG_SPEC_ALLOW. Without CAP_SYS_ADMIN it needs no_new_privs.
  return 1 if syscall($numbers{seccomp}, 1, 4, $program) == 0;
  syscall($numbers{prctl}, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return syscall($numbers{seccomp}, 1, 4, $program) == 0;
}

write_record('g', 'unavailable') unless defined $column && start_tracer() && install_filter();
exec { $command[0] } @command or die "Cannot execute $command[0]: $!\n";

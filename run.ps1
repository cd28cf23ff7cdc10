# Builds and installs the programs, then runs `midi-console ARGS`. With no command, that is the
# screen, with the simulated car unless ARGS name a device.
# It must work in Windows PowerShell 5.1, which reads this file as ANSI: keep it ASCII.

# In 5.1, 'Stop' would turn cargo's progress messages into errors.
$ErrorActionPreference = 'Continue'
$PSNativeCommandUseErrorActionPreference = $false

function Write-Step($text) { [Console]::Error.WriteLine("==> $text") }

function Exit-WithError($text) {
    [Console]::Error.WriteLine("error: $text")
    exit 1
}

function Find-Program($name) {
    Get-Command $name -CommandType Application -ErrorAction Ignore |
        Select-Object -First 1 -ExpandProperty Path
}

function Find-Cargo($cargoHome) {
    $cargo = Find-Program cargo
    # A window that was open while Rust was installed still has the old PATH.
    if (-not $cargo) { $cargo = Find-Program ([IO.Path]::Combine($cargoHome, 'bin', 'cargo')) }
    if (-not $cargo) { Exit-WithError 'cargo was not found; install Rust from https://rustup.rs' }
    $cargo
}

function Test-MsvcTools {
    if (Find-Program cl) { return $true }
    $vswhere = "${env:ProgramFiles(x86)}\Microsoft Visual Studio\Installer\vswhere.exe"
    if (-not [IO.File]::Exists($vswhere)) { return $false }
    $tools = 'x86.x64', 'ARM64' | ForEach-Object { "Microsoft.VisualStudio.Component.VC.Tools.$_" }
    [bool](& $vswhere -prerelease -products '*' -requires $tools -requiresAny -property installationPath)
}

# Builds the programs, and gives the path of each.
function Build-Programs($cargo) {
    if ((& $cargo -vV) -match '^host: .*-msvc$' -and -not (Test-MsvcTools)) {
        Exit-WithError ('the MSVC build tools were not found; run: ' +
            'winget install Microsoft.VisualStudio.2022.BuildTools --override ' +
            '"--passive --wait --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended"')
    }
    $encoding = [Console]::OutputEncoding
    Push-Location -LiteralPath $PSScriptRoot
    try {
        # Cargo prints paths in UTF-8, whatever the console's code page.
        [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)
        $messages = & $cargo build --profile quick --locked --message-format json-render-diagnostics `
            -p midi-console -p keyboard-broker -p hook-relay -p mcp-stdio -p device-bridge
    } finally {
        [Console]::OutputEncoding = $encoding
        Pop-Location
    }
    if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }
    @($messages) -match '"executable":"' | ForEach-Object { (ConvertFrom-Json $_).executable }
}

function Test-SameBytes($one, $other) {
    [Linq.Enumerable]::SequenceEqual([IO.File]::ReadAllBytes($one), [IO.File]::ReadAllBytes($other))
}

function Install-Program($built, $folder) {
    $name = [IO.Path]::GetFileName($built)
    $installed = [IO.Path]::Combine($folder, $name)
    $new = [IO.Path]::Combine($folder, ".$name.$([Guid]::NewGuid())")
    $old = "$new.old"
    try {
        $replacing = [IO.File]::Exists($installed)
        if ($replacing -and (Test-SameBytes $built $installed)) { return }
        if ($replacing -and $name -like 'keyboard-broker*') {
            Write-Step 'A broker that is running stays the old one until: midi-console restart'
        }
        $null = [IO.Directory]::CreateDirectory($folder)
        [IO.File]::Copy($built, $new)
        # Windows lets a running program be renamed, but not replaced or deleted.
        if ($replacing) { [IO.File]::Move($installed, $old) }
        [IO.File]::Move($new, $installed)
    } catch {
        $cause = $_.Exception.GetBaseException().Message
        if ([IO.File]::Exists($old)) { [IO.File]::Move($old, $installed) }
        Remove-Item -LiteralPath $new -Force -ErrorAction Ignore
        Exit-WithError "cannot install $name in $folder ($cause); set CARGO_INSTALL_ROOT to a folder of your own"
    }
    # A copy that still runs stays until the next update.
    Get-ChildItem -LiteralPath $folder -Filter ".$name.*.old" -Force |
        Remove-Item -Force -ErrorAction Ignore
    Write-Step "Installed $installed"
}

function Test-WantsSimulator($words) {
    $isValue = $false
    foreach ($word in $words) {
        if (-not $isValue -and $word -cmatch '^(--device(=|$)|[^-])') { return $false }
        $isValue = -not $isValue -and $word -cmatch '^--(home|socket|profile|midi-raw|midi-raw-out|feedback|buddy)$'
    }
    -not $isValue
}

$cargoHome = if ($env:CARGO_HOME) { $env:CARGO_HOME } else { [IO.Path]::Combine($HOME, '.cargo') }
$root = if ($env:CARGO_INSTALL_ROOT) { $env:CARGO_INSTALL_ROOT } else { $cargoHome }
$folder = [IO.Path]::GetFullPath([IO.Path]::Combine($PWD.ProviderPath, $root, 'bin'))

$programs = @(Build-Programs (Find-Cargo $cargoHome))
foreach ($program in $programs) { Install-Program $program $folder }

$console = [IO.Path]::Combine($folder, [IO.Path]::GetFileName(($programs -match 'midi-console(\.exe)?$')[0]))
if ((Find-Program midi-console) -ne $console) {
    Write-Step "To run midi-console by name, put its folder first on your PATH: $folder"
}

$arguments = @(foreach ($argument in $args) {
    # PowerShell reads a,b as a list.
    $text = $argument -join ','
    # 5.1 would pass C:\My Folder\ as "C:\My Folder\", whose last quote is then escaped.
    if ($PSVersionTable.PSVersion.Major -le 5 -and $text -match '\s') { $text -replace '(\\+)$', '$1$1' } else { $text }
})
if (Test-WantsSimulator $arguments) { $arguments += '--device', 'sim' }
# A program that cannot be started sets no exit code.
$global:LASTEXITCODE = 1
& $console @arguments
exit $LASTEXITCODE

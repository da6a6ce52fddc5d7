@echo off
rem The Makefile's demo and test, for Windows, which has no make. In cmd or PowerShell: .\make test
setlocal
cd /d "%~dp0"

set EXTRAS=
if "%~1"=="demo" set EXTRAS=demo
if "%~1"=="test" set EXTRAS=all,dev
if not defined EXTRAS (
  echo Type .\make demo or .\make test 1>&2
  exit /b 2
)

rem The installer from python.org may put only py on the PATH.
if not exist .venv\Scripts\python.exe python -m venv .venv
if not exist .venv\Scripts\python.exe py -m venv .venv
.venv\Scripts\python -m pip install --quiet --constraint constraints.txt --editable ".[%EXTRAS%]"
if errorlevel 1 exit /b 1

if "%~1"=="demo" (
  .venv\Scripts\python examples\pronounce.py
) else (
  set OMP_NUM_THREADS=1
  .venv\Scripts\python -m pytest --numprocesses 2 --dist worksteal -m "not slow"
)
exit /b %errorlevel%

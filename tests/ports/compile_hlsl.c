// Compiles HLSL with one of Microsoft's compilers, with the options that wgpu gives it.
//
//     compile_hlsl.exe fxc|dxc LIBRARY
//
// Each line of input is "ENTRY PATH". The answer is one line: "ok CPU_SECONDS", or the compiler's message.
// One process compiles many kernels, because starting one under Wine takes longer than most compiles.

#define COBJMACROS
#include <d3dcompiler.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// MinGW has no dxcapi.h, so these are the few parts of it that are needed.
typedef struct {
    const void *data;
    SIZE_T size;
    UINT encoding;
} DxcBuffer;

typedef struct DxcResult {
    const struct {
        void *query_interface, *add_ref;
        ULONG (*release)(struct DxcResult *);
        HRESULT (*get_status)(struct DxcResult *, HRESULT *);
        void *get_result;
        HRESULT (*get_errors)(struct DxcResult *, ID3DBlob **);
    } *methods;
} DxcResult;

typedef struct DxcCompiler {
    const struct {
        void *query_interface, *add_ref, *release;
        HRESULT (*compile)(struct DxcCompiler *, const DxcBuffer *, LPCWSTR *, UINT32, void *, REFIID, DxcResult **);
    } *methods;
} DxcCompiler;

typedef HRESULT (*DxcCreate)(REFCLSID, REFIID, DxcCompiler **);

static const GUID COMPILER_CLASS = {0x73e22d93, 0xe6ce, 0x47f3, {0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0}};
static const GUID COMPILER_3 = {0x228b4687, 0x5a6a, 0x4730, {0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54}};
static const GUID RESULT = {0x58346cda, 0xdde7, 0x4497, {0x94, 0x61, 0x6f, 0x87, 0xaf, 0x5e, 0x06, 0x59}};

static HRESULT with_fxc(HMODULE library, const char *text, size_t size, const char *entry, ID3DBlob **errors) {
    pD3DCompile compile = (pD3DCompile)(void *)GetProcAddress(library, "D3DCompile");
    ID3DBlob *code = NULL;
    HRESULT status =
        compile(text, size, "kernel", NULL, NULL, entry, "cs_5_1", D3DCOMPILE_ENABLE_STRICTNESS, 0, &code, errors);
    if (code) ID3D10Blob_Release(code);
    return status;
}

static HRESULT with_dxc(HMODULE library, const char *text, size_t size, const char *entry, ID3DBlob **errors) {
    static DxcCompiler *compiler;
    if (!compiler) {
        DxcCreate create = (DxcCreate)(void *)GetProcAddress(library, "DxcCreateInstance");
        HRESULT made = create(&COMPILER_CLASS, &COMPILER_3, &compiler);
        if (FAILED(made)) return made;
    }
    wchar_t wide_entry[256];
    mbstowcs(wide_entry, entry, 256);
    LPCWSTR arguments[] = {L"-E", wide_entry, L"-T", L"cs_6_0", L"-HV", L"2018", L"-no-warnings", L"-Ges"};
    DxcBuffer source = {text, size, CP_UTF8};
    DxcResult *result;
    HRESULT status = compiler->methods->compile(compiler, &source, arguments, ARRAYSIZE(arguments), NULL, &RESULT, &result);
    if (FAILED(status)) return status;
    result->methods->get_status(result, &status);
    result->methods->get_errors(result, errors);
    result->methods->release(result);
    return status;
}

static void print_on_one_line(ID3DBlob *errors) {
    const char *message = ID3D10Blob_GetBufferPointer(errors);
    for (SIZE_T index = 0; index < ID3D10Blob_GetBufferSize(errors) && message[index]; index++) {
        putchar(message[index] == '\n' || message[index] == '\r' ? '\t' : message[index]);
    }
}

static double cpu_seconds(void) {
    FILETIME created, exited, kernel, user;
    GetProcessTimes(GetCurrentProcess(), &created, &exited, &kernel, &user);
    // A FILETIME counts in units of 100 ns.
    return 1e-7 * (((ULONGLONG)user.dwHighDateTime << 32) | user.dwLowDateTime);
}

int main(int count, char **arguments) {
    HMODULE library = count == 3 ? LoadLibraryA(arguments[2]) : NULL;
    if (!library) {
        fprintf(stderr, "usage: compile_hlsl fxc|dxc LIBRARY (error %lu)\n", GetLastError());
        return 1;
    }
    static char text[1 << 24];
    char entry[256], path[4096];
    while (scanf("%255s %4095[^\n]", entry, path) == 2) {
        FILE *file = fopen(path, "rb");
        if (!file) {
            perror(path);
            return 1;
        }
        size_t size = fread(text, 1, sizeof text, file);
        fclose(file);

        ID3DBlob *errors = NULL;
        double began = cpu_seconds();
        HRESULT status = (strcmp(arguments[1], "fxc") == 0 ? with_fxc : with_dxc)(library, text, size, entry, &errors);
        if (SUCCEEDED(status)) {
            printf("ok %.2f", cpu_seconds() - began);
        } else {
            printf("status %#lx\t", status);
            if (errors) print_on_one_line(errors);
        }
        if (errors) ID3D10Blob_Release(errors);
        putchar('\n');
        fflush(stdout);
    }
    return 0;
}

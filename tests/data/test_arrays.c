#include "data/fixture.h"
#include "data/hdf5.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define HDF5(...) ((sgmc_data_request){.path = "d.h5", __VA_ARGS__})
#define IDX(...)                                                                                   \
    ((sgmc_data_request){.path = "images", .target_rule = SGMC_TARGET_GUESS, __VA_ARGS__})

static hid_t create_file(void) {
    sgmc_hdf5_setup();
    return H5Fcreate("d.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
}

/* Chunked and compressed, from doubles unless `type` is a string. No `columns` gives one dimension.
 */
static void add(hid_t file, const char *name, hid_t type, hsize_t rows, hsize_t columns,
                const void *values) {
    int rank = columns ? 2 : 1;
    hid_t space = H5Screate_simple(rank, (hsize_t[]){rows, columns}, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, rank, (hsize_t[]){rows / 7 + 1, 1});
    H5Pset_deflate(creation, 1);
    hid_t dataset = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    hid_t memory = H5Tget_class(type) == H5T_STRING ? type : H5T_NATIVE_DOUBLE;
    ck_assert_int_ge(H5Dwrite(dataset, memory, H5S_ALL, H5S_ALL, H5P_DEFAULT, values), 0);
    H5Dclose(dataset);
    H5Pclose(creation);
    H5Sclose(space);
}

START_TEST(each_type_keeps_its_width) {
    hid_t file = create_file();
    const hid_t types[] = {H5T_STD_U8LE,   H5T_STD_I8LE,  H5T_STD_U16BE,
                           H5T_IEEE_F32BE, H5T_STD_I64LE, H5T_IEEE_F64LE};
    const sgmc_element elements[] = {SGMC_BYTE,  SGMC_FLOAT,  SGMC_FLOAT,
                                     SGMC_FLOAT, SGMC_DOUBLE, SGMC_DOUBLE};
    add(file, "X", types[_i], 3, 2, (double[]){1, 7, 2, 7, 3, 7});
    add(file, "y", types[_i], 3, 0, (double[]){4, 5, 6});
    H5Fclose(file);
    loaded d = load(HDF5(.target = NULL));
    ck_assert(d.data.element == elements[_i] && d.schema->pixels == (_i == 0));
    ck_assert(sgmc_element_get(d.data.element, d.data.numeric, 4) == 3 && d.data.targets[2] == 6);
    ck_assert(d.schema->numeric[0].mean == 2 && d.schema->numeric[0].sd == 1);
    ck_assert_double_eq(d.schema->numeric[1].sd, 0);
    ck_assert_str_eq(d.schema->numeric[1].name, "2");
    unload(&d);
}
END_TEST

START_TEST(options_name_datasets_and_features) {
    hid_t file = create_file();
    add(file, "in", H5T_IEEE_F32LE, 3, 3, (double[]){1, 10, NAN, 2, NAN, 0, 3, 9, 0});
    add(file, "out", H5T_IEEE_F64LE, 3, 2, (double[]){1, 2, 3, 4, 5, 6});
    add(file, "w", H5T_STD_I32LE, 3, 0, (double[]){7, 8, 9});
    add(file, "short", H5T_STD_I32LE, 2, 0, (double[]){7, 8});
    hid_t string = H5Tcopy(H5T_C_S1);
    H5Tset_size(string, 3);
    add(file, "kind", string, 3, 0, "dogcatdog");
    H5Fclose(file);
    loaded d = load(HDF5(.features = "in", .target = "out", .several_targets = true, .drop = "3",
                         .categorical = "2", .weights = "w", .drop_missing = true));
    assert_values(d.data.numeric, float, 1, 3);
    assert_values(d.data.targets, double, 1, 2, 5, 6);
    ck_assert(d.data.codes[0] == 1 && d.data.codes[1] == 0 && d.data.weights[1] == 9);
    assert_refused(HDF5(.labels = NULL), d.schema, SGMC_BAD_DATA, "dataset in, row 2, column 2");
    unload(&d);
    d = load(HDF5(.features = "", .target = "kind", .target_rule = SGMC_TARGET_GUESS));
    ck_assert_str_eq(d.schema->targets[0].levels[(size_t)d.data.targets[1]], "cat");
    unload(&d);

    assert_refused(HDF5(.features = "in", .target = "w"), NULL, SGMC_BAD_DATA, "row 1, column 3");
    assert_refused(HDF5(.features = "in", .target = "short"), NULL, SGMC_BAD_DATA, "has 2 rows");
    assert_refused(HDF5(.features = "w", .target = "out"), NULL, SGMC_BAD_OPTIONS, "takes one");
    assert_refused(HDF5(.target = "w"), NULL, SGMC_BAD_DATA, "no dataset 'X'; it holds in, kind");
    assert_refused(HDF5(.header = SGMC_HEADER_ABSENT), NULL, SGMC_BAD_OPTIONS, "--no-header");
    ck_assert_int_eq(truncate("d.h5", 2000), 0);
    assert_refused(HDF5(.features = "in"), NULL, SGMC_BAD_DATA, "cut off");
}
END_TEST

START_TEST(statistics_are_accurate_and_alike_in_csv_and_hdf5) {
    enum { COLUMNS = 4 };
    static const double centers[] = {1.7e9, 1000, 0, 0.1}, scales[] = {1, 1e-6, 1e9, 0};
    uint64_t state = (uint64_t)_i;
    size_t rows = _i == 0 ? 70001 : 2 + next_random(&state) % 5000;
    double *x = calloc(rows * COLUMNS, sizeof *x);
    FILE *text = fopen("d.csv", "w");
    for (size_t i = 0; i < rows * COLUMNS; i++) {
        x[i] = centers[i % COLUMNS] + scales[i % COLUMNS] * next_uniform(&state);
        fprintf(text, "%.17g,", x[i]);
        if (i % COLUMNS == COLUMNS - 1)
            fprintf(text, "%.17g\n", x[i / COLUMNS]);
    }
    fclose(text);
    hid_t file = create_file();
    add(file, "X", H5T_IEEE_F64LE, rows, COLUMNS, x);
    add(file, "y", H5T_IEEE_F64LE, rows, 0, x);
    H5Fclose(file);
    loaded d = load(HDF5(.target = NULL));
    loaded t = load((sgmc_data_request){.path = "d.csv", .target = "last"});
    ck_assert_uint_eq(d.data.fingerprint, t.data.fingerprint);
    for (size_t j = 0; j < COLUMNS; j++) {
        long double sum = 0, squares = 0;
        for (size_t i = 0; i < rows; i++)
            sum += x[i * COLUMNS + j] - centers[j];
        for (size_t i = 0; i < rows; i++)
            squares += powl(x[i * COLUMNS + j] - centers[j] - sum / rows, 2);
        double mean = (double)(centers[j] + sum / rows), sd = (double)sqrtl(squares / (rows - 1));
        const sgmc_column *column = &d.schema->numeric[j];
        ck_assert_double_le(fabs(column->mean - mean), 1e-14 * mean);
        ck_assert_double_le(fabs(column->sd - sd), 1e-12 * sd);
        ck_assert(column->mean == t.schema->numeric[j].mean &&
                  column->sd == t.schema->numeric[j].sd);
    }
    free(x);
    unload(&d);
    unload(&t);
}
END_TEST

static const uint8_t images[] = {0, 0, 8, 3, 0, 0, 0, 3, 0, 0,   0, 1,
                                 0, 0, 0, 2, 1, 2, 3, 4, 5, 255, 0};
static const uint8_t labels[] = {0, 0, 0x0B, 1, 0, 0, 0, 3, 1, 0, 0, 2, 0, 9};

START_TEST(idx_gives_bytes_and_classes) {
    size_t size = sizeof images - 1;
    write_bytes("images", images, size, _i);
    write_bytes("labels", labels, sizeof labels, _i);
    loaded d = load(IDX(.labels = "labels"));
    ck_assert(d.data.element == SGMC_BYTE && d.schema->pixels && d.schema->numeric_count == 2);
    ck_assert_mem_eq(d.data.numeric, images + 16, 6);
    assert_values(d.data.targets, double, 2, 0, 1);
    ck_assert_str_eq(d.schema->targets[0].levels[2], "256");
    sgmc_data again;
    sgmc_error error;
    assert_ok(sgmc_data_load_like(&IDX(.labels = "labels"), d.schema, true, NULL, &again, &error));
    ck_assert_mem_eq(again.targets, d.data.targets, 3 * sizeof(double));
    sgmc_data_release(&again);
    unload(&d);

    assert_refused(IDX(.labels = NULL), NULL, SGMC_BAD_OPTIONS, "--labels");
    assert_refused(IDX(.labels = "labels", .target = "1"), NULL, SGMC_BAD_OPTIONS, "--target");
    assert_refused(IDX(.labels = "images"), NULL, SGMC_BAD_DATA, "not labels");
    assert_refused(IDX(.labels = "absent"), NULL, SGMC_BAD_FILE, "absent");
    write_bytes("images", images, size - 1, _i);
    assert_refused(IDX(.labels = "labels"), NULL, SGMC_BAD_DATA,
                   "row 3, column 2: the file is cut");
    write_bytes("images", images, size + 1, _i);
    assert_refused(IDX(.labels = "labels"), NULL, SGMC_BAD_DATA, "goes on after");
    write_bytes("images", "\0\0\x08\x02\xFF\xFF\xFF\xFF\0\x01\0\0", 12, _i);
    assert_refused(IDX(.labels = "labels"), NULL, SGMC_BAD_DATA, "cut off");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_type_keeps_its_width, 0, 6);
    tcase_add_test(tests, options_name_datasets_and_features);
    tcase_add_loop_test(tests, statistics_are_accurate_and_alike_in_csv_and_hdf5, 0, 5);
    tcase_add_loop_test(tests, idx_gives_bytes_and_classes, 0, 2);
}
